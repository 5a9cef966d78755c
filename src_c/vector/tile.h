/* A tile is four registers that move in step. Algorithms written on tiles issue four independent
 * chains of instructions, which hides the latency of each. Included once per instruction set. */

/* Sixteen lanes make a tile of two registers, so that it still divides a panel of centres. */
#if CGRN_LANES < 16
#define CGRN_TILE (4 * CGRN_LANES)
#define CGRN_UPPER_HALF(...) __VA_ARGS__
#else
#define CGRN_TILE (2 * CGRN_LANES)
#define CGRN_UPPER_HALF(...)
#endif

#define tile ISA(tile)
#define v_set(value) ISA(tile_set)((real)(value))
#define v_load ISA(tile_load)
#define v_store ISA(tile_store)
#define v_add ISA(tile_add)
#define v_sub ISA(tile_sub)
#define v_mul ISA(tile_mul)
#define v_div ISA(tile_div)
#define v_fma ISA(tile_fma)
#define v_min ISA(tile_min)
#define v_sqrt ISA(tile_sqrt)
#define v_rsqrt ISA(tile_rsqrt)
#define v_zero_below ISA(tile_zero_below)
#define v_bits_add ISA(tile_bits_add)
#define v_bits_and ISA(tile_bits_and)
#define v_bits_up ISA(tile_bits_up)
#define v_bits_down ISA(tile_bits_down)
#define v_times(factor, a) v_mul(v_set(factor), a)
#define v_dot ISA(tile_dot)
#define v_total ISA(tile_total)

typedef struct {
    reg p0, p1;
    CGRN_UPPER_HALF(reg p2, p3;)
} tile;

/* clang-format off */
#define CGRN_LIFT1(op)                                                                     \
    CGRN_INLINE tile ISA(tile_##op)(tile a) {                                              \
        return (tile){ISA(op)(a.p0), ISA(op)(a.p1),                                        \
                      CGRN_UPPER_HALF(ISA(op)(a.p2), ISA(op)(a.p3))};                      \
    }
#define CGRN_LIFT2(op)                                                                     \
    CGRN_INLINE tile ISA(tile_##op)(tile a, tile b) {                                      \
        return (tile){ISA(op)(a.p0, b.p0), ISA(op)(a.p1, b.p1),                            \
                      CGRN_UPPER_HALF(ISA(op)(a.p2, b.p2), ISA(op)(a.p3, b.p3))};          \
    }
#define CGRN_LIFT3(op)                                                                     \
    CGRN_INLINE tile ISA(tile_##op)(tile a, tile b, tile c) {                              \
        return (tile){ISA(op)(a.p0, b.p0, c.p0), ISA(op)(a.p1, b.p1, c.p1),                \
                      CGRN_UPPER_HALF(ISA(op)(a.p2, b.p2, c.p2),                           \
                                      ISA(op)(a.p3, b.p3, c.p3))};                         \
    }

CGRN_LIFT1(sqrt) CGRN_LIFT1(rsqrt) CGRN_LIFT1(bits_up) CGRN_LIFT1(bits_down)
CGRN_LIFT2(add) CGRN_LIFT2(sub) CGRN_LIFT2(mul) CGRN_LIFT2(div) CGRN_LIFT2(min)
CGRN_LIFT2(bits_add) CGRN_LIFT2(bits_and)
CGRN_LIFT3(fma) CGRN_LIFT3(zero_below)

/* The same register throughout. If only p0 of a result is used, the rest is never computed. */
CGRN_INLINE tile ISA(tile_of)(reg part) { return (tile){part, part, CGRN_UPPER_HALF(part, part)}; }
/* clang-format on */

CGRN_INLINE tile ISA(tile_set)(real value) { return ISA(tile_of)(ISA(set)(value)); }

CGRN_INLINE tile v_load(const real *from) {
    return (tile){
        ISA(load)(from), ISA(load)(from + CGRN_LANES),
        CGRN_UPPER_HALF(ISA(load)(from + 2 * CGRN_LANES), ISA(load)(from + 3 * CGRN_LANES))};
}

CGRN_INLINE void v_store(real *to, tile a) {
    ISA(store)(to, a.p0);
    ISA(store)(to + CGRN_LANES, a.p1);
    CGRN_UPPER_HALF(ISA(store)(to + 2 * CGRN_LANES, a.p2), ISA(store)(to + 3 * CGRN_LANES, a.p3));
}

/* The products of a and b, summed down to one register. */
CGRN_INLINE reg v_dot(tile a, tile b) {
    reg sum = ISA(fma)(a.p1, b.p1, ISA(mul)(a.p0, b.p0));
    CGRN_UPPER_HALF(sum = ISA(fma)(a.p3, b.p3, ISA(fma)(a.p2, b.p2, sum)));
    return sum;
}

CGRN_INLINE real v_total(tile a) {
    reg sum = ISA(add)(a.p0, a.p1);
    CGRN_UPPER_HALF(sum = ISA(add)(sum, ISA(add)(a.p2, a.p3)));
    return ISA(total)(sum);
}
