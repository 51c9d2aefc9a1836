cdef const char* read_decimal(const char* start, double* value) noexcept nogil
