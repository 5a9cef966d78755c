/* The polynomial part of a network, in u = W (x - shift).
 *
 * Monomials come by degree and then in dictionary order: 1, u0, u1, u0 u0, u0 u1, u1 u1, ... */
#ifndef CGRN_POLYNOMIAL_H
#define CGRN_POLYNOMIAL_H

#include "map.h"

/* A monomial as the ascending list of the axes it multiplies. */
typedef struct {
    size_t degree;
    size_t axes[CGRN_MAX_DEGREE + 1];
} cgrn_monomial;

static inline void cgrn_next_monomial(cgrn_monomial *monomial, size_t rank) {
    size_t place = monomial->degree;
    while (place > 0 && monomial->axes[place - 1] + 1 == rank)
        place--;
    size_t axis = 0;
    if (place == 0)
        monomial->degree++;
    else
        axis = monomial->axes[--place] + 1;
    while (place < monomial->degree)
        monomial->axes[place++] = axis;
}

/* The product of the factors, but for those at two places; a place past the end omits none. */
static inline real cgrn_product_without(const cgrn_monomial *monomial, const real *u, size_t first,
                                        size_t second) {
    real product = 1;
    for (size_t place = 0; place < monomial->degree; place++)
        if (place != first && place != second) product *= u[monomial->axes[place]];
    return product;
}

static inline void cgrn_monomial_values(size_t rank, size_t count, const real *u, real *values) {
    cgrn_monomial monomial;
    monomial.degree = 0;
    for (size_t i = 0; i < count; i++, cgrn_next_monomial(&monomial, rank))
        values[i] = cgrn_product_without(&monomial, u, SIZE_MAX, SIZE_MAX);
}

/* Adds one output's share of a monomial's derivatives, by the product rule. */
static inline void cgrn_add_monomial_derivatives(const cgrn_affine *map,
                                                 const cgrn_monomial *monomial, const real *u,
                                                 real coefficient, real *gradient, real *hessian) {
    for (size_t a = 0; a < monomial->degree; a++) {
        real first = coefficient * cgrn_product_without(monomial, u, a, a);
        cgrn_add_gradient(map, monomial->axes[a], first, gradient);
        if (!hessian) continue;
        real row[CGRN_INPUTS_ROOM];
        memset(row, 0, map->n_slopes * sizeof *row);
        for (size_t b = 0; b < monomial->degree; b++) {
            real second = b == a ? 0 : coefficient * cgrn_product_without(monomial, u, a, b);
            cgrn_add_gradient(map, monomial->axes[b], second, row);
        }
        cgrn_add_outer(map, monomial->axes[a], row, hessian);
    }
}

/* The monomials of degree 2 and more. */
static inline void cgrn_add_curved_part(const cgrn_network *network, const real *u,
                                        const real *chain, real *y, real *jacobian, real *hessian) {
    const cgrn_polynomial *polynomial = &network->layout.polynomial;
    const cgrn_affine map = cgrn_locate_with_chain(network, &polynomial->map, chain);
    const size_t d = map.n_slopes, q = network->layout.n_sums;
    cgrn_monomial monomial = {.degree = 2};
    for (size_t i = 1 + map.rank; i < polynomial->n_monomials; i++) {
        const real *coefficients = network->numbers + polynomial->coefficients + i * q;
        real value = cgrn_product_without(&monomial, u, SIZE_MAX, SIZE_MAX);
        for (size_t k = 0; k < q; k++)
            y[k] += coefficients[k] * value;
        for (size_t k = 0; jacobian && k < q; k++)
            cgrn_add_monomial_derivatives(&map, &monomial, u, coefficients[k], jacobian + k * d,
                                          hessian ? hessian + k * d * d : NULL);
        cgrn_next_monomial(&monomial, map.rank);
    }
}

/* Sets y, and adds to the derivatives that are not NULL. u is scratch for one point. */
static CGRN_FORCE_INLINE void cgrn_eval_polynomial(const cgrn_network *network, const real *x,
                                                   real *u, const real *chain, real *y,
                                                   real *jacobian, real *hessian) {
    const cgrn_polynomial *polynomial = &network->layout.polynomial;
    const cgrn_affine map = cgrn_locate_with_chain(network, &polynomial->map, chain);
    const size_t q = network->layout.n_sums, rank = polynomial->degree ? map.rank : 0;
    const real *constants = network->numbers + polynomial->coefficients, *slopes = constants + q;
    if (rank) cgrn_project(&map, x, u);
    for (size_t k = 0; k < q; k++) {
        real sum = 0;
        CGRN_UNROLL_KNOWN
        for (size_t axis = 0; axis < rank; axis++)
            sum += slopes[axis * q + k] * u[axis];
        y[k] = rank ? constants[k] + sum : constants[k];
        for (size_t axis = 0; jacobian && axis < rank; axis++)
            cgrn_add_gradient(&map, axis, slopes[axis * q + k], jacobian + k * map.n_slopes);
    }
    if (polynomial->degree > 1) cgrn_add_curved_part(network, u, chain, y, jacobian, hessian);
}

#endif
