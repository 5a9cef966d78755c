/* Written by tools/elementary_coefficients.py. */
#ifndef CGRN_COEFFICIENTS_H
#define CGRN_COEFFICIENTS_H

/* clang-format off */
#ifdef CGRN_FLOAT32
/* (exp(-t) - 1) / t for |t| <= ln(2) / 2, highest power first; error 1.1e-08. */
static const real cgrn_exp_polynomial[6] = {
    (real)0x1.6d431504c53d3p-10,
    (real)-0x1.123d818823e7fp-7,
    (real)0x1.5554e9114ecf9p-5,
    (real)-0x1.55547cb290b03p-3,
    (real)0x1.0000000b8f62bp-1,
    (real)-0x1.0000002e43777p+0,
};

/* (atanh(s) - s) / s^3 in powers of s^2, for |s| <= 0.1716, highest power first; error 9.4e-08. */
static const real cgrn_log_polynomial[3] = {
    (real)0x1.2ee610023bfcfp-3,
    (real)0x1.997c305d84f6dp-3,
    (real)0x1.55555b7f8de11p-2,
};
#else
/* (exp(-t) - 1) / t for |t| <= ln(2) / 2, highest power first; error 1.8e-17. */
static const real cgrn_exp_polynomial[11] = {
    (real)-0x1.af4ddd84882fep-26,
    (real)0x1.28a2c0a7209fbp-22,
    (real)-0x1.71de02375656cp-19,
    (real)0x1.a019a66a75dd4p-16,
    (real)-0x1.a01a01abe62ddp-13,
    (real)0x1.6c16c17f43a58p-10,
    (real)-0x1.11111111100dfp-7,
    (real)0x1.55555555520afp-5,
    (real)-0x1.5555555555557p-3,
    (real)0x1.0000000000005p-1,
    (real)-0x1.0000000000000p+0,
};

/* (atanh(s) - s) / s^3 in powers of s^2, for |s| <= 0.1716, highest power first; error 1.6e-16. */
static const real cgrn_log_polynomial[7] = {
    (real)0x1.2b584aae78a57p-4,
    (real)0x1.39fe606542ddep-4,
    (real)0x1.7462b4ab2ef6bp-4,
    (real)0x1.c71c62e5800a1p-4,
    (real)0x1.2492492df148dp-3,
    (real)0x1.99999999952e2p-3,
    (real)0x1.5555555555558p-2,
};
#endif
/* clang-format on */

#endif
