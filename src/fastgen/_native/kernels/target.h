/* Compiles a region for an instruction set, with no per-file compiler flags. */
#include <string.h>

#include "api.h"

#define FG_PRAGMA(text) _Pragma(#text)
#ifdef __clang__
#define FG_TARGET_BEGIN(features) \
    FG_PRAGMA(clang attribute push(__attribute__((target(features))), apply_to = function))
#define FG_TARGET_END FG_PRAGMA(clang attribute pop)
#else
#define FG_TARGET_BEGIN(features) FG_PRAGMA(GCC push_options) FG_PRAGMA(GCC target(features))
#define FG_TARGET_END FG_PRAGMA(GCC pop_options)
#endif

#define FG_INLINE static inline __attribute__((always_inline))
