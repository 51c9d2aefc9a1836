class Rows:
    n_rows: int
    n_columns: int
