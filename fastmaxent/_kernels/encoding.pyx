"""Rows of named features, as the arrays of a CSR matrix."""

from cpython.dict cimport PyDict_GetItemWithError
from cpython.exc cimport PyErr_CheckSignals, PyErr_Occurred
from cpython.ref cimport PyObject
from libc.math cimport isfinite
from libc.stdint cimport INT32_MAX, int32_t, int64_t

from collections.abc import Iterable, Mapping
from numbers import Complex, Number, Real

import numpy as np


cdef class Encoder:
    """Gives each feature of each row its column, and with `learn` gives new features new ones.

    `names` maps a token, or the name of a number, to its column. `categories` maps a name to a
    dict from its values to their columns, so that no key is ever built by joining strings.
    """

    cdef dict names, categories
    cdef bint learn
    cdef Py_ssize_t row, size
    cdef readonly Py_ssize_t n_columns
    cdef int32_t[::1] indices
    cdef double[::1] data
    cdef unsigned char[::1] numeric

    def __init__(self, dict names, dict categories, Py_ssize_t n_columns, bint learn):
        self.names, self.categories = names, categories
        self.n_columns, self.learn = n_columns, learn
        self.indices, self.data = np.empty(64, np.int32), np.empty(64)
        self.numeric = np.zeros(64, np.uint8) if learn else None

    def encode(self, rows):
        """Return data, indices and indptr. A feature that a row repeats is stored each time."""
        cdef int64_t[::1] starts = np.zeros(8, np.int64)
        for row in rows:
            PyErr_CheckSignals()
            if type(row) is list:
                for token in <list>row:
                    self.add_token(token)
            elif type(row) is dict:
                for name, value in (<dict>row).items():
                    self.add_item(name, value)
            elif isinstance(row, Mapping):
                for name, value in row.items():
                    self.add_item(name, value)
            elif isinstance(row, Iterable) and not isinstance(row, (str, bytes)):
                for token in sorted(row, key=str) if isinstance(row, (set, frozenset)) else row:
                    self.add_token(token)
            else:
                raise ValueError(
                    f"Row {self.row} is of type {type(row).__name__}; each row must be a dict or "
                    "a list of strings."
                )
            self.row += 1
            if self.row == starts.shape[0]:
                starts = doubled(starts)
            starts[self.row] = self.size
        return (
            np.asarray(self.data[:self.size]),
            np.asarray(self.indices[:self.size]),
            np.asarray(starts[:self.row + 1]),
        )

    def numeric_columns(self):
        """Return the columns that were given a number while learning."""
        return np.flatnonzero(self.numeric)

    cdef int add_token(self, token) except -1:
        if type(token) is not str and not isinstance(token, str):
            raise ValueError(
                f"Row {self.row} holds {token!r}, but a list must hold only strings. "
                "Give numbers in a dict, by name."
            )
        return self.append(self.column(self.names, token), 1)

    cdef int add_item(self, name, value) except -1:
        cdef double number
        cdef Py_ssize_t column
        if type(value) is str or value is None or type(value) is bool:
            return self.add_category(name, value)
        if type(value) is float or type(value) is int or is_real(value):
            number = value if type(value) is not int or abs(value) < 1e300 else float("inf")
            if not isfinite(number):
                raise ValueError(
                    f"Feature {name!r} is {value} in row {self.row}. Leave out a missing value."
                )
            column = self.column(self.names, name)
            if self.learn:
                self.numeric[column] = True
            return self.append(column, number)
        for member in value if isinstance(value, list) else (
            sorted(value, key=str) if isinstance(value, set) else [value]
        ):
            try:
                hash(member)
            except TypeError:
                raise ValueError(
                    f"Feature {name!r} is of type {type(member).__name__} in row {self.row}; it "
                    "must be a number, a hashable category or a list of categories."
                ) from None
            self.add_category(name, member)
        return 0

    cdef int add_category(self, name, value) except -1:
        cdef dict values = self.categories.get(name)
        if values is None:
            if not self.learn:
                return 0
            values = self.categories[name] = {}
        return self.append(self.column(values, value), 1)

    cdef Py_ssize_t column(self, dict columns, key) except -2:
        """Return the key's column, or −1 if it has none."""
        cdef PyObject* known = PyDict_GetItemWithError(columns, key)
        if known != NULL:
            return <object>known
        if PyErr_Occurred() != NULL:
            return -2
        if not self.learn:
            return -1
        if self.n_columns == INT32_MAX:
            raise ValueError(f"There are more than {INT32_MAX:,} distinct features.")
        if self.n_columns == self.numeric.shape[0]:
            self.numeric = doubled(self.numeric)
        columns[key] = self.n_columns
        self.n_columns += 1
        return self.n_columns - 1

    cdef int append(self, Py_ssize_t column, double value) except -1:
        if column < 0:
            return 0
        if self.size == self.data.shape[0]:
            self.data, self.indices = doubled(self.data), doubled(self.indices)
        self.indices[self.size], self.data[self.size] = column, value
        self.size += 1
        return 0


cdef bint is_real(value) except -1:
    """Tell a number on the real line, Decimal included."""
    return isinstance(value, Number) and (isinstance(value, Real) or not isinstance(value, Complex))


cdef doubled(view):
    array = np.asarray(view)
    larger = np.zeros(2 * len(array), array.dtype)
    larger[:len(array)] = array
    return larger
