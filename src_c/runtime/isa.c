/* The library's one choice of instruction set. */
#include "network.h"
#include "../vector/choice.h"

int cgrn_isa(void) { return cgrn_isa_in_use(); }

const char *cgrn_instruction_set(void) { return cgrn_isa_names[cgrn_isa()]; }
