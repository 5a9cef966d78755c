/* Compiles CGRN_TEMPLATE on the primitives just included, then makes way for the next set. */

/* With no vectors, unrolling and inlining gain little, and there may be little room for code. */
#if CGRN_LANES > 1
#define CGRN_UNROLL_VECTORS CGRN_UNROLL
#define CGRN_UNROLL_WIDE CGRN_UNROLL_KNOWN
#define CGRN_INLINE_WIDE CGRN_INLINE
#else
#define CGRN_UNROLL_VECTORS
#define CGRN_UNROLL_WIDE
#define CGRN_INLINE_WIDE CGRN_APART
#endif

/* An export inlines such a function to fold its sizes. Elsewhere its loops would burden the caller:
 * compilers prepare for them even on paths that do not take them. */
#if CGRN_KNOWN_SIZES
#define CGRN_INLINE_KNOWN CGRN_INLINE
#else
#define CGRN_INLINE_KNOWN CGRN_APART
#endif

#include "tile.h"
#include "elementary.h"
#include CGRN_TEMPLATE

#undef CGRN_ISA
#undef CGRN_ISA_TARGET
#undef CGRN_LANES
#undef CGRN_REGISTERS
#undef CGRN_TILE
#undef CGRN_UPPER_HALF
#undef CGRN_UNROLL_VECTORS
#undef CGRN_UNROLL_WIDE
#undef CGRN_INLINE_WIDE
