from libc.stdint cimport uint32_t, uint64_t


# A run of bytes in a text. Python holds these as the rows of an (n, 3) array of uint32.
cdef struct Word:
    uint32_t start, size, hash


cdef inline Word word_at(const char* text, const char* first, const char* last) noexcept nogil:
    cdef Word word
    cdef uint64_t mixed = last - first
    word.start, word.size = first - text, last - first
    while first < last:
        mixed = (mixed ^ <unsigned char>first[0]) * 0x9E3779B97F4A7C15ULL
        first += 1
    word.hash = (mixed ^ mixed >> 29) * 0x9E3779B97F4A7C15ULL >> 32
    return word
