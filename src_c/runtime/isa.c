/* Chooses the instruction set, once. */
#include <stdlib.h>

#include "network.h"
#include "../vector/processor.h"

/* -1 until first needed. Threads that race to set it all store the same value. */
#if defined(_MSC_VER)
static volatile int cgrn_chosen_isa = -1;
#else
static _Atomic int cgrn_chosen_isa = -1;
#endif

static int cgrn_choose_isa(void) {
    const char *wanted = getenv("CGRN_ISA");
    int isa = 0;
    for (int last = cgrn_count_isas() - 1; isa < last; isa++)
        if (wanted && strcmp(wanted, cgrn_isa_names[isa]) == 0) break;
    cgrn_chosen_isa = isa;
    return isa;
}

int cgrn_isa(void) {
    int isa = cgrn_chosen_isa;
    return isa < 0 ? cgrn_choose_isa() : isa;
}

const char *cgrn_instruction_set(void) { return cgrn_isa_names[cgrn_isa()]; }
