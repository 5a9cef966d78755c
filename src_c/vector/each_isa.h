/* Compiles the file named by CGRN_TEMPLATE once for each instruction set of this architecture.
 * CGRN_FOR_EACH_ISA(name) then lists the address of each ISA(name), in the order of cgrn_isa(). */
#include "real.h"
#include "coefficients.h"

#include "scalar.h"
#include "instantiate.h"

#if defined(CGRN_X86)
#include "avx2.h"
#include "instantiate.h"
#include "avx512.h"
#include "instantiate.h"
#define CGRN_FOR_EACH_ISA(name) {&cgrn_scalar_##name, &cgrn_avx2_##name, &cgrn_avx512_##name}
#elif defined(CGRN_ARM)
#include "neon.h"
#include "instantiate.h"
#define CGRN_FOR_EACH_ISA(name) {&cgrn_scalar_##name, &cgrn_neon_##name}
#else
#define CGRN_FOR_EACH_ISA(name) {&cgrn_scalar_##name}
#endif
