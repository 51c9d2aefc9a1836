"""Numbering the distinct words of a file without making a Python object for each use."""

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from .simd cimport prefetch

cdef enum:
    AHEAD = 16  # words between asking for a slot and needing it


cdef class Lexicon:
    """A hash table with linear probing, in which words are numbered as they first appear."""

    cdef uint64_t[::1] slots  # a word's hash, and below it its number plus 1; or 0
    cdef int64_t[::1] starts  # of each word in `letters`
    cdef unsigned char[::1] letters  # the words, each followed by a newline
    cdef Py_ssize_t size

    def __init__(self):
        self.slots, self.starts = np.zeros(2, np.uint64), np.zeros(1, np.int64)
        self.letters = np.zeros(1, np.uint8)

    def number(self, bytes text, const uint32_t[:, ::1] spans):
        """Return the number of each word that a parser found in the text."""
        cdef Py_ssize_t i, n = spans.shape[0]
        cdef const char* source = text
        cdef const Word* words = <const Word*>&spans[0, 0]
        self.reserve(n, len(text) + n)
        cdef int32_t[::1] numbers = np.empty(n, np.int32)
        cdef uint64_t mask = self.slots.shape[0] - 1
        with nogil:
            for i in range(n):
                prefetch(&self.slots[words[min(i + AHEAD, n - 1)].hash & mask])
                numbers[i] = self.find(source + words[i].start, words[i].size, words[i].hash)
        return np.asarray(numbers)

    def words(self):
        """List the words, which must be UTF-8, by number."""
        return (<char*>&self.letters[0])[:self.starts[self.size]].decode().split("\n")[:self.size]

    cdef int32_t find(self, const char* word, Py_ssize_t size, uint64_t code) noexcept nogil:
        cdef uint64_t mask = self.slots.shape[0] - 1, at = code & mask
        cdef int64_t known, start
        while self.slots[at]:
            if self.slots[at] >> 32 == code:
                known = <uint32_t>self.slots[at] - 1
                start = self.starts[known]
                if self.starts[known + 1] - start == size + 1:
                    if memcmp(&self.letters[start], word, size) == 0:
                        return known
            at = (at + 1) & mask
        start = self.starts[self.size]
        memcpy(&self.letters[start], word, size)
        self.letters[start + size] = c"\n"
        self.size += 1
        self.starts[self.size], self.slots[at] = start + size + 1, code << 32 | self.size
        return self.size - 1

    cdef reserve(self, Py_ssize_t n_words, Py_ssize_t n_letters):
        """Make room in case every word is new."""
        if self.size + n_words > INT32_MAX:
            raise ValueError(f"There are more than {INT32_MAX:,} distinct words.")
        self.letters = at_least(self.letters, self.starts[self.size] + n_letters)
        self.starts = at_least(self.starts, self.size + n_words + 1)
        cdef uint64_t[::1] old = self.slots
        cdef Py_ssize_t i, wanted = old.shape[0]
        while wanted <= 2 * self.size + n_words:
            wanted *= 2
        if wanted == old.shape[0]:
            return
        self.slots = np.zeros(wanted, np.uint64)
        cdef uint64_t at, mask = wanted - 1
        for i in range(old.shape[0]):
            if old[i]:
                at = old[i] >> 32 & mask
                while self.slots[at]:
                    at = (at + 1) & mask
                self.slots[at] = old[i]


cdef at_least(view, Py_ssize_t size):
    array = np.asarray(view)
    if len(array) >= size:
        return array
    larger = np.empty(2 * size, array.dtype)
    larger[:len(array)] = array
    return larger
