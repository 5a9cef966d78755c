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

/* sin(2 pi t) / t in powers of t^2, for |t| <= 1/4, highest power first; error 2.7e-08. */
static const real cgrn_sine_polynomial[5] = {
    (real)0x1.3e142039107c0p+5,
    (real)-0x1.32531eebf2072p+6,
    (real)0x1.4668ef90b4960p+6,
    (real)-0x1.4abbc30ba0011p+5,
    (real)0x1.921fb5273e319p+2,
};

/* atan(t) / (2 pi t) in powers of t^2, for |t| <= 0.4143, highest power first; error 2.9e-09. */
static const real cgrn_atan_polynomial[5] = {
    (real)0x1.9ffa8c88f2566p-7,
    (real)-0x1.691ccb9217513p-6,
    (real)0x1.046bea703cdadp-5,
    (real)-0x1.b2978a9d69c18p-5,
    (real)0x1.45f3067628148p-3,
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

/* sin(2 pi t) / t in powers of t^2, for |t| <= 1/4, highest power first; error 1.3e-18. */
static const real cgrn_sine_polynomial[9] = {
    (real)0x1.9d462020fcc78p-4,
    (real)-0x1.6f7acdb8f6580p-1,
    (real)0x1.e8f3675ee37ddp+1,
    (real)-0x1.e3074dfaf87afp+3,
    (real)0x1.5078348551854p+5,
    (real)-0x1.32d2cce627c86p+6,
    (real)0x1.466bc6775aa7dp+6,
    (real)-0x1.4abbce625be52p+5,
    (real)0x1.921fb54442d18p+2,
};

/* atan(t) / (2 pi t) in powers of t^2, for |t| <= 0.4143, highest power first; error 5.5e-18. */
static const real cgrn_atan_polynomial[11] = {
    (real)0x1.b8e65e5a99193p-9,
    (real)-0x1.c584af1c4e465p-8,
    (real)0x1.28a87e08b3caep-7,
    (real)-0x1.5a4cfeaec7608p-7,
    (real)0x1.910bade784720p-7,
    (real)-0x1.da19dc02aaf4ep-7,
    (real)0x1.21bb8be53fdffp-6,
    (real)-0x1.74837560979a9p-6,
    (real)0x1.04c26be370508p-5,
    (real)-0x1.b2995e7b7b1a1p-5,
    (real)0x1.45f306dc9c882p-3,
};
#endif
/* clang-format on */

#endif
