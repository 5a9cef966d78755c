/* Chooses the instruction set, once. Each file that includes this has a choice of its own. */
#ifndef CGRN_CHOICE_H
#define CGRN_CHOICE_H

#include "processor.h"

#if CGRN_HAS_VECTORS
#include <stdlib.h>

/* -1 until first needed. Threads that race to set it all store the same value. */
#if defined(_MSC_VER)
static volatile int cgrn_chosen_isa = -1;
#else
static _Atomic int cgrn_chosen_isa = -1;
#endif

static CGRN_NO_INLINE int cgrn_choose_isa(void) {
    const char *wanted = getenv("CGRN_ISA");
    int isa = 0;
    for (int last = cgrn_count_isas() - 1; isa < last; isa++)
        if (wanted && strcmp(wanted, cgrn_isa_names[isa]) == 0) break;
    cgrn_chosen_isa = isa;
    return isa;
}

/* A position in cgrn_isa_names. */
static CGRN_FORCE_INLINE int cgrn_isa_in_use(void) {
    const int isa = cgrn_chosen_isa;
    return CGRN_RARELY(isa < 0) ? cgrn_choose_isa() : isa;
}

#else

/* With nothing to choose, a bare processor needs no environment and no atomics. */
static CGRN_FORCE_INLINE int cgrn_isa_in_use(void) { return 0; }

#endif
#endif
