from typing import Any

class Parser:
    text: bytes
    n_lines: int
    n_rows: int
    n_entries: int
    # Memoryviews, of which only the first n_rows or n_entries items are filled.
    labels: Any
    lines: Any
    ends: Any
    data: Any
    def parse(self) -> tuple[str, int] | None: ...

class SvmlightParser(Parser):
    indices: Any
    qids: Any
    ascending: bool
    def __init__(self, text: bytes, labelled: bool, max_index: int) -> None: ...

class EventParser(Parser):
    names: Any
    def __init__(self, text: bytes, labelled: bool, mark: int) -> None: ...
