/* Compiles CGRN_TEMPLATE on the primitives just included, then makes way for the next set. */
#include "tile.h"
#include "elementary.h"
#include CGRN_TEMPLATE

#undef CGRN_ISA
#undef CGRN_ISA_TARGET
#undef CGRN_LANES
