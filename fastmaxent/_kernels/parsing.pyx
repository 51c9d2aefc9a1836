"""Whole lines of SVMlight or event text, as the arrays of a CSR matrix.

Every scan stops at a line end and the text must finish with one, so none checks a bound.
"""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, int64_t, uint32_t

from .decimals cimport read_decimal
from .lexicon cimport Word, word_at

import numpy as np

cdef enum Fault:
    NONE, CONTROL, PAIR, INDEX, VALUE, QID

FAULTS = None, "control", "pair", "index", "value", "qid"


cdef class Parser:
    """Splits a text into rows: a label, then tokens that a subclass reads.

    After `parse`, row i is on line `lines[i]`, counted from 0, and its entries end at `ends[i]`.
    """

    cdef readonly bytes text
    cdef readonly Py_ssize_t n_lines, n_rows, n_entries
    cdef readonly uint32_t[:, ::1] labels
    cdef readonly int32_t[::1] lines, ends
    cdef readonly double[::1] data
    cdef const char* base
    cdef const char* cursor
    cdef bint labelled, comments

    def __init__(self, bytes text, bint labelled, Py_ssize_t most_entries):
        if not text.endswith((b"\n", b"\r")) or len(text) >= 2**31:
            raise ValueError("The text must be whole lines, and under 2 GiB.")
        self.text, self.base, self.labelled = text, text, labelled
        rows = count(text, c"\n", c"\r")
        self.labels, self.data = np.empty((rows, 3), np.uint32), np.empty(most_entries)
        self.lines, self.ends = np.empty(rows, np.int32), np.empty(rows, np.int32)

    def parse(self):
        """Return None, or the kind of the first fault and the offset of its token."""
        cdef const char* end = self.base + len(self.text)
        cdef Fault fault = NONE
        self.cursor, self.n_lines, self.n_rows, self.n_entries = self.base, 0, 0, 0
        with nogil:
            while self.cursor < end and not fault:
                fault = self.read_line()
        return (FAULTS[<int>fault], self.cursor - self.base) if fault else None

    cdef Fault read_line(self) noexcept nogil:
        cdef const char* p = after_blanks(self.cursor)
        cdef Fault fault
        if visible(p[0]) and not (self.comments and p[0] == c"#"):
            self.cursor = after_word(p) if self.labelled else p
            (<Word*>&self.labels[self.n_rows, 0])[0] = word_at(self.base, p, self.cursor)
            fault = self.read_entries()
            if fault:
                return fault
            self.lines[self.n_rows], self.ends[self.n_rows] = self.n_lines, self.n_entries
            self.n_rows += 1
            p = self.cursor
        if p[0] == c"#":
            while not ends_line(p[0]):
                p += 1
        if not ends_line(p[0]):
            self.cursor = p
            return CONTROL
        self.cursor = p + 1 + (p[0] == c"\r" and p[1] == c"\n")
        self.n_lines += 1
        return NONE

    cdef Fault read_entries(self) noexcept nogil:
        """Move the cursor past a row's tokens, or to the one at fault."""
        return NONE


cdef class SvmlightParser(Parser):
    """Reads `[qid:n] index:value … [# comment]`. A row with no qid gets −1."""

    cdef readonly int32_t[::1] indices
    cdef readonly int64_t[::1] qids
    cdef readonly bint ascending
    cdef int64_t max_index

    def __init__(self, bytes text, bint labelled, int32_t max_index):
        super().__init__(text, labelled, count(text, c":", c":"))
        self.indices, self.qids = np.empty(len(self.data), np.int32), np.full(len(self.ends), -1)
        self.max_index, self.comments, self.ascending = max_index, True, True

    cdef Fault read_entries(self) noexcept nogil:
        cdef const char* p = after_blanks(self.cursor)
        cdef int64_t index, previous = -1
        cdef double value
        if p[0] == c"q" and p[1] == c"i" and p[2] == c"d" and p[3] == c":":
            self.cursor = p
            p = read_integer(p + 4, &index)
            if p == NULL or not ends_number(p[0]):
                return QID
            self.qids[self.n_rows] = index
        while True:
            self.cursor = p = after_blanks(p)
            if ends_number(p[0]):
                return NONE
            p = read_integer(p, &index)
            if p == NULL:
                return INDEX if is_digit(self.cursor[0]) else PAIR
            if p[0] != c":":
                return PAIR
            if index > self.max_index:
                return INDEX
            if p[1] == c"1" and p[2] == c" ":  # by far the commonest value
                value, p = 1, p + 2
            else:
                p = read_decimal(p + 1, &value)
                if p == NULL or not ends_number(p[0]) or not isfinite(value):
                    return VALUE
            if index <= previous:
                self.ascending = False
            self.indices[self.n_entries], self.data[self.n_entries] = index, value
            self.n_entries += 1
            previous = index


cdef class EventParser(Parser):
    """Reads `feature …`. If `mark` is not 0, a token may end in it and a number."""

    cdef readonly uint32_t[:, ::1] names
    cdef char mark

    def __init__(self, bytes text, bint labelled, char mark):
        super().__init__(text, labelled, count(text, 0, c" "))
        self.names, self.mark = np.empty((len(self.data), 3), np.uint32), mark

    cdef Fault read_entries(self) noexcept nogil:
        cdef const char* first = self.cursor
        cdef const char* last
        cdef const char* cut
        cdef double value
        while True:
            self.cursor = first = after_blanks(first)
            if not visible(first[0]):
                return NONE
            cut = last = after_word(first)
            value = 1
            if self.mark:
                cut = last - 1
                while cut > first and cut[0] != self.mark:
                    cut -= 1
                if cut == first or not starts_number(cut + 1):
                    cut = last
                elif read_decimal(cut + 1, &value) != last or not isfinite(value):
                    return VALUE
            (<Word*>&self.names[self.n_entries, 0])[0] = word_at(self.base, first, cut)
            self.data[self.n_entries] = value
            self.n_entries += 1
            first = last


cdef Py_ssize_t count(bytes text, unsigned char low, unsigned char high):
    """Count the bytes from `low` to `high`."""
    cdef const unsigned char* p = text
    cdef Py_ssize_t i, n = len(text)
    cdef uint32_t total = 0
    with nogil:
        for i in range(n):
            total += <unsigned char>(p[i] - low) <= <unsigned char>(high - low)
    return total


cdef inline const char* read_integer(const char* start, int64_t* value) noexcept nogil:
    """Read digits and return where they end; NULL if there are none, or more than 18."""
    cdef const char* p = start
    cdef int64_t total = 0
    while is_digit(p[0]):
        if p - start == 18:
            return NULL
        total = 10 * total + (p[0] - c"0")
        p += 1
    value[0] = total
    return p if p > start else NULL


cdef inline const char* after_blanks(const char* p) noexcept nogil:
    while p[0] == c" " or p[0] == c"\t":
        p += 1
    return p


cdef inline const char* after_word(const char* p) noexcept nogil:
    while visible(p[0]):
        p += 1
    return p


cdef inline bint starts_number(const char* p) noexcept nogil:
    p += p[0] == c"-" or p[0] == c"+"
    return is_digit(p[p[0] == c"."])


cdef inline bint ends_number(char c) noexcept nogil:
    return not visible(c) or c == c"#"


cdef inline bint ends_line(char c) noexcept nogil:
    return c == c"\n" or c == c"\r"


cdef inline bint is_digit(char c) noexcept nogil:
    return c"0" <= c <= c"9"


cdef inline bint visible(char c) noexcept nogil:
    return <unsigned char>c > 32
