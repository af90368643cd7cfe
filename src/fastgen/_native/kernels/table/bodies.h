#include "costs.h"
#include "primitives.h"

#include "transpose.h"

#include "pack.h"

#include "counters.h"
#include "popcount_distances.h"

#include "buckets.h"

#include "sliced_distances.h"

#include "distances.h"

#include "distance_total.h"
#include "row_ranges.h"

#include "signed_sums.h"
#include "stumps.h"
#include "sums_in_order.h"

#define FG_TABLE_KERNELS                                            \
    {pack_along, pack_across, transpose, distances, distance_total, \
     widen_ranges, signed_sums, best_sums_in_order, best_stumps}
