/* Every routine, compiled for the target that the including file describes.
 *
 * That file defines TABLE and NAME, LANES, the function attribute TARGET and, with several lanes,
 * the loads and stores that vector extensions cannot express. The *_PART ones touch only the first
 * n lanes, for n from 1 to LANES, and load zero into the others.
 */
#include "vector.h"

#include "dense.h"
#include "elementary.h"
#include "sparse.h"

#include "single.h"

const fm_table TABLE = {
    .name = NAME,
    .row_gather = row_gather,
    .row_scatter = row_scatter,
    .tile_gather = tile_gather,
    .tile_scatter = tile_scatter,
    .tile_range = tile_range,
    .floats = FLOATS,
    .row_gather_single = row_gather_single,
    .row_scatter_single = row_scatter_single,
    .tile_narrow = tile_narrow,
    .tile_gather_single = tile_gather_single,
    .tile_scatter_single = tile_scatter_single,
    .dot = dot,
    .axpy = axpy,
    .exp = exp_array,
    .log1p = log1p_array,
    .entropy = entropy,
    .softmax = softmax,
    .softmax_newton = softmax_newton,
    .softmax_move = softmax_move,
};
