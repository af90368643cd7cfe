#include "entries.h"
#include "labels.h"
#include "random.h"
#include "redraws.h"
#include "signatures.h"

#define FG_CUBE_KERNELS {pcg_fill, labels, entries, exclusive_counts, signatures}
