#include "harness.h"
#include "reference.h"

const cgrn_kernel kernels[N_KERNELS] = {
    {CGRN_ODD_POWER, 0},         {CGRN_ODD_POWER, 1},    {CGRN_ODD_POWER, 2},
    {CGRN_ODD_POWER, 3},         {CGRN_LOG_POWER, 1},    {CGRN_LOG_POWER, 2},
    {CGRN_LOG_POWER, 3},         {CGRN_LOG_POWER, 4},    {CGRN_INVERSE_MULTIQUADRIC, 0},
    {CGRN_INVERSE_QUADRATIC, 0}, {CGRN_MULTIQUADRIC, 0}, {CGRN_GAUSSIAN, 0},
    {CGRN_EXPONENTIAL, 0},       {CGRN_MATERN32, 0},     {CGRN_MATERN52, 0},
};

/* (1 + r^2)^p */
static exact_jet shifted_power(exact sign, exact r2, exact p) {
    const exact base = 1 + r2, g = sign * powl(base, p);
    return (exact_jet){g, 2 * p * g / base, 4 * p * (p - 1) * g / (base * base)};
}

static exact_jet spline(cgrn_kernel kernel, exact r) {
    if (r == 0) return (exact_jet){0, 0, 0};
    const exact p = (exact)(2 * kernel.order + (kernel.family == CGRN_ODD_POWER));
    const exact g = (kernel.order % 2 ? 1 : -1) * powl(r, p), r2 = r * r, ln = logl(r);
    if (kernel.family == CGRN_ODD_POWER)
        return (exact_jet){g, p * g / r2, p * (p - 2) * g / (r2 * r2)};
    return (exact_jet){g * ln, (p * ln + 1) * g / r2,
                       (p * (p - 2) * ln + 2 * p - 2) * g / (r2 * r2)};
}

exact_jet exact_kernel(cgrn_kernel kernel, exact r2) {
    const exact r = sqrtl(r2), inverse = r > 0 ? 1 / r : 0;
    exact s, e;
    switch ((cgrn_family)kernel.family) {
    case CGRN_ODD_POWER:
    case CGRN_LOG_POWER: return spline(kernel, r);
    case CGRN_MULTIQUADRIC: return shifted_power(-1, r2, 0.5L);
    case CGRN_INVERSE_MULTIQUADRIC: return shifted_power(1, r2, -0.5L);
    case CGRN_INVERSE_QUADRATIC: return shifted_power(1, r2, -1);
    case CGRN_GAUSSIAN: e = expl(-r2); return (exact_jet){e, -2 * e, 4 * e};
    case CGRN_EXPONENTIAL:
        e = expl(-r);
        return (exact_jet){e, -e * inverse, (1 + r) * e * inverse * inverse * inverse};
    case CGRN_MATERN32:
        s = sqrtl(3) * r, e = expl(-s);
        return (exact_jet){(1 + s) * e, -3 * e, 3 * sqrtl(3) * e * inverse};
    case CGRN_MATERN52:
        s = sqrtl(5) * r, e = expl(-s);
        return (exact_jet){(1 + s + s * s / 3) * e, -5 * (1 + s) * e / 3, 25 * e / 3};
    case CGRN_N_FAMILIES: break;
    }
    abort();
}

static size_t rank_of(const recipe *r) { return r->rank ? r->rank : r->inputs; }

static exact weight(const recipe *r, const model_part *part, size_t axis, size_t j) {
    return r->rank ? part->matrix[axis * r->inputs + j] : axis == j ? part->matrix[j] : 0;
}

static exact coordinate(const recipe *r, const model_part *part, size_t axis, const double *x) {
    exact sum = 0;
    for (size_t j = r->rank ? 0 : axis; j < (r->rank ? r->inputs : axis + 1); j++)
        sum += weight(r, part, axis, j) * ((exact)x[j] - part->origin[j]);
    return sum;
}

/* Adds `product` times each monomial that has `left` more factors, from `first` on. */
static void add_monomials(const model *m, const double *x, const exact *product, size_t first,
                          size_t left, const double **coefficient, exact *sum) {
    const recipe *r = &m->recipe;
    const size_t d = r->inputs, size = 1 + d + d * d;
    if (!left) {
        for (size_t i = 0; i < size; i++)
            sum[i] += **coefficient * product[i];
        *coefficient += r->outputs;
        return;
    }
    exact *next = malloc(size * sizeof *next);
    for (size_t axis = first; axis < rank_of(r); axis++) {
        const exact u = coordinate(r, &m->polynomial, axis, x);
        for (size_t i = 0; i < size; i++)
            next[i] = u * product[i];
        for (size_t i = 0; i < d; i++) {
            const exact w = weight(r, &m->polynomial, axis, i);
            next[1 + i] += w * product[0];
            for (size_t j = 0; w != 0 && j < d; j++) {
                next[1 + d + i * d + j] += w * product[1 + j];
                next[1 + d + j * d + i] += w * product[1 + j];
            }
        }
        add_monomials(m, x, next, axis, left - 1, coefficient, sum);
    }
    free(next);
}

static void add_term(const recipe *r, const model_part *term, size_t output, const double *x,
                     exact *sum) {
    const size_t d = r->inputs, rank = rank_of(r);
    exact slopes = 0, *hessian = sum + 1 + d;
    for (size_t center = 0; center < r->centers; center++) {
        exact r2 = 0, *pull = calloc(d, sizeof *pull); /* W' (z - t) */
        for (size_t axis = 0; axis < rank; axis++) {
            const exact gap = coordinate(r, term, axis, x) - term->centers[center * rank + axis];
            r2 += gap * gap;
            for (size_t i = 0; i < d; i++)
                pull[i] += weight(r, term, axis, i) * gap;
        }
        const exact c = term->coefficients[center * r->outputs + output];
        const exact_jet g = exact_kernel(r->kernel, r2);
        sum[0] += c * g.value;
        slopes += c * g.slope;
        for (size_t i = 0; i < d; i++) {
            sum[1 + i] += c * g.slope * pull[i];
            for (size_t j = 0; j < d; j++)
                hessian[i * d + j] += c * g.curvature * pull[i] * pull[j];
        }
        free(pull);
    }
    for (size_t axis = 0; axis < rank; axis++)
        for (size_t i = 0; i < d; i++)
            for (size_t j = 0; weight(r, term, axis, i) != 0 && j < d; j++)
                hessian[i * d + j] += slopes * weight(r, term, axis, i) * weight(r, term, axis, j);
}

exact *exact_output(const model *m, size_t output, const double *x) {
    const size_t d = m->recipe.inputs, size = 1 + d + d * d;
    exact *sum = calloc(size, sizeof *sum), *one = calloc(size, sizeof *one);
    const double *coefficient = m->polynomial.coefficients + output;
    one[0] = 1;
    for (size_t degree = 0; degree <= m->recipe.degree; degree++)
        add_monomials(m, x, one, 0, degree, &coefficient, sum);
    for (size_t t = 0; t < m->recipe.terms; t++)
        add_term(&m->recipe, m->terms + t, output, x, sum);
    free(one);
    return sum;
}
