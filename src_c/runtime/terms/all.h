/* Every kind of term in kinds.h. The header of the kind NAME has two sections.
 *
 * Where CGRN_LOADING is defined:
 *   cgrn_read_NAME(cursor, layout, term)    checks a record, and notes where its arrays are
 *   cgrn_lay_out_NAME(pool, layout, term)   moves those arrays into the pool
 *   cgrn_NAME_cost(layout, term)            nominal nanoseconds a call, from the record's counts
 *
 * Once for each instruction set, with z = W (x - origin):
 *   ISA(add_NAME)(network, term, n, z, y)   y[n][outputs] += the term at z[n][rank]
 *   ISA(add_NAME_derivatives)(network, term, z, chain, y, jacobian, hessian)
 *                                           adds to all three at one point; hessian may be NULL.
 *                                           They are by the inputs, through map.h and the chain
 *   ISA(add_NAME_point)(network, term, d, z, y)
 *                                           for CGRN_ROUTES: one point, of rank d
 *   ISA(NAME_basis)(network, term, z, row)  for CGRN_BASES: what the coefficients multiply */
#include "sums.h"

#include "radial.h"
#include "tensor.h"
#include "units.h"
#include "spline.h"
#include "layers.h"
#include "cells.h"
