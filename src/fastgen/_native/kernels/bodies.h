#include "simd/common.h"

#include "cube/bodies.h"
#include "table/bodies.h"
