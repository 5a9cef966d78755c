/* The table of radial kernels. kernels.h has their formulas.
 *
 * A row holds the constant, its number in the file format, the formula's name, the least and the
 * greatest order, and whether the kernel is positive everywhere. */
#ifndef CGRN_FAMILIES_H
#define CGRN_FAMILIES_H

#define CGRN_MAX_DEGREE 32

/* `with` is handed to each row. */
#define CGRN_FAMILIES(ROW, with)                                                                   \
    ROW(CGRN_ODD_POWER, 0, odd_power, 0, CGRN_MAX_DEGREE, 0, with)                                 \
    ROW(CGRN_LOG_POWER, 1, log_power, 1, CGRN_MAX_DEGREE, 0, with)                                 \
    ROW(CGRN_MULTIQUADRIC, 2, multiquadric, 0, 0, 0, with)                                         \
    ROW(CGRN_INVERSE_MULTIQUADRIC, 3, inverse_multiquadric, 0, 0, 1, with)                         \
    ROW(CGRN_INVERSE_QUADRATIC, 4, inverse_quadratic, 0, 0, 1, with)                               \
    ROW(CGRN_GAUSSIAN, 5, gaussian, 0, 0, 1, with)                                                 \
    ROW(CGRN_EXPONENTIAL, 6, exponential, 0, 0, 1, with)                                           \
    ROW(CGRN_MATERN32, 7, matern32, 0, 0, 1, with)                                                 \
    ROW(CGRN_MATERN52, 8, matern52, 0, 0, 1, with)

#define CGRN_ENUMERATOR(constant, number, ...) constant = number,
typedef enum { CGRN_FAMILIES(CGRN_ENUMERATOR, ) } cgrn_family;

#define CGRN_PLUS_ONE(...) +1
enum { CGRN_N_FAMILIES = CGRN_FAMILIES(CGRN_PLUS_ONE, ) };

#endif
