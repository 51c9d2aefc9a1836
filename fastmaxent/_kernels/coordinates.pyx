"""Coordinate descent on a quadratic model with an L1 penalty.

The model's Hessian is A A' − B B' plus a diagonal, where A and B are sparse and have a row for
each coordinate. With `products` holding A'd and B'd for the move d so far, a coordinate's step
takes time in proportion to its row.
"""

from libc.math cimport copysign, fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from .simd cimport fm_row, simd
from .sparse cimport SparseRows, index_at, value_at
from .team cimport Member, Team


def factor(
    SparseRows columns, const Py_ssize_t[::1] of_column, const int32_t[::1] of_output,
    const double[:, ::1] variances, const double[:, ::1] p, const double[::1] cost,
    const int32_t[:, ::1] slots, const int32_t[::1] groups, double negligible,
    int64_t[::1] sizes, const int64_t[::1] starts, A, B, double[::1] dropped,
    Py_ssize_t first, Py_ssize_t last,
):
    """Count the entries of some coordinates' rows into `sizes` or, given `starts`, write them.

    `variances` (times cost), p and `slots` have a row for each output. A and B are (data, indices).
    An entry x of the coordinate's column gives x √(cost p) at its slot in A, and x p √cost at its
    group in B. With no B the link is binary, and A has x √variance. An entry whose variance times
    |x| is `negligible` is left out, and its curvature goes to `dropped`.
    """
    cdef bint write = starts is not None, softmax = B is not None
    cdef double[::1] a = A[0] if write else None, b = B[0] if softmax else None
    cdef int32_t[::1] a_index = A[1] if write else None, b_index = B[1] if softmax else None
    cdef Py_ssize_t j, c, t, i, at
    cdef double value, lost
    cdef fm_row x
    with nogil:
        for j in range(first, last):
            x, c, lost = columns.row(of_column[j]), of_output[j], 0
            at = starts[j] if write else 0
            if not write:
                for t in range(x.length):
                    at += variances[c, index_at(x, t)] * fabs(value_at(x, t)) > negligible
                sizes[j] = at
                continue
            for t in range(x.length):
                i, value = index_at(x, t), value_at(x, t)
                if not variances[c, i] * fabs(value) > negligible:
                    lost += variances[c, i] * value * value
                    continue
                a_index[at] = slots[c, i]
                a[at] = value * sqrt(cost[i] * p[c, i] if softmax else variances[c, i])
                if softmax:
                    b_index[at], b[at] = groups[i], a[at] * sqrt(p[c, i])
                at += 1
            dropped[j] = lost


def curvatures(SparseRows A, SparseRows B, double[::1] out):
    """Add the diagonal of A A' − B B'. A row of B may repeat an index, but only in one run."""
    cdef Py_ssize_t j, t
    cdef double total, run, whole
    cdef fm_row a, b
    with nogil:
        for j in range(A.n_rows):
            a = A.row(j)
            total = whole = simd.dot(<const double*>a.value, <const double*>a.value, a.length)
            if B is not None:
                b, run = B.row(j), 0
                for t in range(b.length):
                    run += value_at(b, t)
                    if t + 1 == b.length or index_at(b, t + 1) != index_at(b, t):
                        total, run = total - run * run, 0
            out[j] += max(total, 1e-13 * whole)


cdef inline double best_step(
    double w, double slope, double curvature, double l1, double start, double reach
) noexcept nogil:
    """Return the move of one coordinate that is best within its reach of its start."""
    cdef double aim = curvature * w - slope
    cdef double step = -(slope + copysign(l1, aim)) / curvature if fabs(aim) > l1 else -w
    if fabs(w + step - start) > reach:
        return start + copysign(reach, w + step - start) - w
    return step


def sweep(
    SparseRows A, SparseRows B, const double[::1] gradient, const double[::1] extra,
    const double[::1] curvature, const double[::1] l1, const double[::1] start,
    const double[::1] reach, double[::1] w, double[::1] products, const Py_ssize_t[::1] order,
    double[:, ::1] board, Team team, Py_ssize_t member, Py_ssize_t first, Py_ssize_t last,
):
    """Minimise along coordinates order[first:last] in turn; add Σ curvature · step² to board[0, 0].

    `extra` is the Hessian's added diagonal, and `curvature` its whole diagonal. No coordinate
    goes further from its start than its `reach`. In a team of two, one takes A and the other B.
    They post their terms on the board, of 2 × 64 zeros, at two places by turns.
    """
    cdef Member me = Member(member, member + 1, 0, 0)
    cdef Py_ssize_t at, j, place
    cdef double part, step, total = 0
    cdef double* of_B = &products[0] + A.n_columns
    cdef fm_row x
    with nogil:
        for at in range(first, last):
            j, place = order[at], 16 + 16 * (at & 1)
            if me.first == 0:
                x = A.row(j)
                simd.row_gather(&x, &products[0], 1, &part)
                board[0, place] = gradient[j] + extra[j] * (w[j] - start[j]) + part
                board[0, place + 1] = w[j]
            if B is not None and me.last == team.size:
                x = B.row(j)
                simd.row_gather(&x, of_B, 1, &board[1, place])
            team.meet(&me)
            if me.first == me.last:
                break
            step = best_step(
                board[0, place + 1], board[0, place] - board[1, place], curvature[j], l1[j],
                start[j], reach[j],
            )
            if step != 0 and me.first == 0:
                x = A.row(j)
                simd.row_scatter(&x, &step, 1, &products[0], False)
                w[j] += step
                total += curvature[j] * step * step
            if step != 0 and B is not None and me.last == team.size:
                x = B.row(j)
                simd.row_scatter(&x, &step, 1, of_B, False)
    if member == 0:
        board[0, 0] += total


def dense_sweep(
    const double[:, ::1] hessian, const double[::1] l1, const double[::1] start,
    const double[::1] reach, double[::1] w, double[::1] slopes,
):
    """As `sweep`, over all coordinates of a whole Hessian. `slopes` is kept as the gradient."""
    cdef Py_ssize_t j, n = w.shape[0]
    cdef double step, total = 0
    with nogil:
        for j in range(n):
            step = best_step(w[j], slopes[j], hessian[j, j], l1[j], start[j], reach[j])
            if step != 0:
                simd.axpy(step, &hessian[j, 0], &slopes[0], n)
                w[j] += step
                total += hessian[j, j] * step * step
    return total
