/* The loops of layers.h. Included once per instruction set.
 *
 * Every array here is [quantity][BLOCK]: the lanes of a tile are rows of the data. */

#define EACH_TILE(i) for (size_t i = 0; i < BLOCK; i += CGRN_TILE)

/* to[width][BLOCK] = from[n][width], and zeros beyond n */
CGRN_INLINE void ISA(layers_gather)(size_t n, size_t width, const double *from, double *to) {
    if (n < BLOCK) memset(to, 0, width * BLOCK * sizeof *to);
    for (size_t a = 0; a < width; a++)
        for (size_t i = 0; i < n; i++)
            to[a * BLOCK + i] = from[i * width + a];
}

/* out[j] = sum_a w[j down + a across] in[a]. Two at a time share each load. */
CGRN_ROUTINE void ISA(layers_mix)(size_t n_out, size_t n_in, const double *w, size_t down,
                                  size_t across, const double *in, double *out) {
    for (size_t j = 0; j < n_out; j += 2) {
        const size_t next = CGRN_MIN(j + 1, n_out - 1);
        EACH_TILE(i) {
            tile first = v_set(0), second = v_set(0);
            for (size_t a = 0; a < n_in; a++) {
                const tile h = v_load(in + a * BLOCK + i);
                first = v_fma(v_set(w[j * down + a * across]), h, first);
                second = v_fma(v_set(w[next * down + a * across]), h, second);
            }
            v_store(out + j * BLOCK + i, first), v_store(out + next * BLOCK + i, second);
        }
    }
}

/* From the first layer's inputs, sets the others', each hidden unit's slope, and the outputs, which
 * follow the slopes. Returns the outputs. */
CGRN_ROUTINE double *ISA(layers_forward)(const cgrn_layers_shape *shape, const double *w,
                                         double *inputs, double *slopes) {
    for (size_t l = 0;; l++) {
        const size_t n_inputs = shape->widths[l] + 1, n_units = shape->widths[l + 1];
        EACH_TILE(i) v_store(inputs + (n_inputs - 1) * BLOCK + i, v_set(-1));
        ISA(layers_mix)(n_units, n_inputs, w, n_inputs, 1, inputs, slopes);
        if (l + 1 == shape->count) return slopes;
        w += n_units * n_inputs, inputs += n_inputs * BLOCK;
        for (size_t i = 0; i < n_units * BLOCK; i += CGRN_TILE) {
            const tile z = v_load(slopes + i), square = v_fma(z, z, v_set(1)), r = v_rsqrt(square);
            v_store(inputs + i, v_mul(shape->is_multiquadric ? square : z, r));
            v_store(slopes + i, v_mul(shape->is_multiquadric ? z : v_mul(r, r), r));
        }
        slopes += n_units * BLOCK;
    }
}

/* From the derivatives by the arguments of layer `top`, sets those of the layers before it. */
CGRN_ROUTINE void ISA(layers_backward)(const cgrn_layers_shape *shape, const layer_starts *starts,
                                       const double *parameters, size_t top, const double *slopes,
                                       double *deltas) {
    for (size_t l = top; l > 0; l--) {
        const size_t first = starts->units[l - 1] * BLOCK, last = starts->units[l] * BLOCK;
        ISA(layers_mix)(shape->widths[l], shape->widths[l + 1], parameters + starts->parameters[l],
                        1, shape->widths[l] + 1, deltas + last, deltas + first);
        for (size_t i = first; i < last; i += CGRN_TILE)
            v_store(deltas + i, v_mul(v_load(deltas + i), v_load(slopes + i)));
    }
}

CGRN_ROUTINE void ISA(layers_values)(const cgrn_layers_shape *shape, const double *parameters,
                                     size_t n, const double *x, double *y, double *work) {
    const size_t d = shape->widths[0], q = shape->widths[shape->count];
    double *slopes = work + find_starts(shape).inputs[shape->count] * BLOCK;
    for (size_t first = 0; first < n; first += BLOCK) {
        const size_t count = CGRN_MIN(BLOCK, n - first);
        ISA(layers_gather)(count, d, x + first * d, work);
        const double *outputs = ISA(layers_forward)(shape, parameters, work, slopes);
        for (size_t k = 0; k < q; k++)
            for (size_t i = 0; i < count; i++)
                y[(first + i) * q + k] = outputs[k * BLOCK + i];
    }
}

/* sums[units][inputs][LANES] += the products of one layer's deltas and inputs */
CGRN_INLINE void ISA(layers_add_outer)(size_t n_units, size_t n_inputs, const double *deltas,
                                       const double *inputs, double *sums) {
    for (size_t j = 0; j < n_units; j++)
        EACH_TILE(i) {
            const tile delta = v_load(deltas + j * BLOCK + i);
            for (size_t a = 0; a < n_inputs; a++) {
                double *sum = sums + (j * n_inputs + a) * CGRN_LANES;
                const reg product = v_dot(delta, v_load(inputs + a * BLOCK + i));
                ISA(store)(sum, ISA(add)(ISA(load)(sum), product));
            }
        }
}

CGRN_ROUTINE double ISA(layers_gradient)(const cgrn_layers_shape *shape, const double *parameters,
                                         const double *base, cgrn_layers_rows rows,
                                         double *gradient, double *work) {
    const layer_starts starts = find_starts(shape);
    const size_t n = shape->count, d = shape->widths[0], q = shape->widths[n];
    double *inputs = work, *slopes = inputs + starts.inputs[n] * BLOCK;
    double *deltas = slopes + starts.units[n] * BLOCK, *y = deltas + starts.units[n] * BLOCK;
    double *sums = y + starts.units[n] * BLOCK, *pulls = deltas + starts.units[n - 1] * BLOCK;
    tile squares = v_set(0);
    if (base) memset(sums, 0, starts.parameters[n] * CGRN_LANES * sizeof *sums);
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        const size_t count = CGRN_MIN(BLOCK, rows.count - first);
        ISA(layers_gather)(count, d, rows.x + first * d, inputs);
        ISA(layers_gather)(count, q, rows.y + first * q, y);
        ISA(layers_gather)(count, q, rows.weights + first * q, pulls);
        const double *outputs = ISA(layers_forward)(shape, parameters, inputs, slopes);
        for (size_t i = 0; i < q * BLOCK; i += CGRN_TILE) {
            const tile residual = v_sub(v_load(outputs + i), v_load(y + i));
            const tile pull = v_mul(v_load(pulls + i), residual);
            squares = v_fma(pull, residual, squares);
            v_store(pulls + i, pull);
        }
        if (!base) continue;
        if (base != parameters) ISA(layers_forward)(shape, base, inputs, slopes);
        ISA(layers_backward)(shape, &starts, base, n - 1, slopes, deltas);
        for (size_t l = 0; l < n; l++)
            ISA(layers_add_outer)(
                shape->widths[l + 1], shape->widths[l] + 1, deltas + starts.units[l] * BLOCK,
                inputs + starts.inputs[l] * BLOCK, sums + starts.parameters[l] * CGRN_LANES);
    }
    for (size_t p = 0; base && p < starts.parameters[n]; p++)
        gradient[p] = ISA(total)(ISA(load)(sums + p * CGRN_LANES));
    return v_total(squares);
}

/* Writes sum_k a[k stride] b[k stride], in floats or doubles, and returns where it ends. */
CGRN_INLINE char *ISA(layers_put_product)(const double *a, const double *b, size_t depth,
                                          size_t stride, int is_single, char *out) {
    _Alignas(64) double wide[BLOCK];
    double *to = is_single ? wide : (double *)(void *)out;
    EACH_TILE(i) {
        tile sum = v_mul(v_load(a + i), v_load(b + i));
        for (size_t k = 1; k < depth; k++)
            sum = v_fma(v_load(a + k * stride + i), v_load(b + k * stride + i), sum);
        v_store(to + i, sum);
    }
    if (!is_single) return out + sizeof wide;
    for (size_t i = 0; i < BLOCK; i++)
        ((float *)(void *)out)[i] = (float)wide[i];
    return out + sizeof wide / 2;
}

/* The products of each of a[n] with each of b[m], or with those up to itself if a is b. */
CGRN_ROUTINE char *ISA(layers_put_pairs)(size_t n, const double *a, size_t m, const double *b,
                                         size_t depth, size_t stride, int is_single, char *out) {
    for (size_t j = 0; j < n; j++)
        for (size_t i = 0; i < (a == b ? j + 1 : m); i++)
            out = ISA(layers_put_product)(a + j * BLOCK, b + i * BLOCK, depth, stride, is_single,
                                          out);
    return out;
}

/* deltas[outputs][hidden units + 1]: the derivatives of each output by the units' arguments, and
 * last by its own, all times the root of its weight. */
CGRN_INLINE void ISA(layers_deltas)(const cgrn_layers_shape *shape, const layer_starts *starts,
                                    const double *parameters, const double *weights,
                                    const double *slopes, double *deltas) {
    const size_t last = shape->count - 1, hidden = starts->units[last], width = shape->widths[last];
    for (size_t k = 0; k < shape->widths[last + 1]; k++, deltas += (hidden + 1) * BLOCK) {
        const double *w = parameters + starts->parameters[last] + k * (width + 1);
        EACH_TILE(i) {
            const tile root = v_sqrt(v_load(weights + k * BLOCK + i));
            v_store(deltas + hidden * BLOCK + i, root);
            for (size_t j = 0, at = (hidden - width) * BLOCK + i; j < width; j++, at += BLOCK)
                v_store(deltas + at, v_mul(v_times(w[j], root), v_load(slopes + at)));
        }
        ISA(layers_backward)(shape, starts, parameters, last - 1, slopes, deltas);
    }
}

CGRN_ROUTINE void ISA(layers_add_sums)(const cgrn_layers_shape *shape, const double *parameters,
                                       cgrn_layers_rows rows, int is_single,
                                       cgrn_block_product *product, char *all_sums, double *work) {
    const layer_starts starts = find_starts(shape);
    const size_t n = shape->count, *widths = shape->widths, q = widths[n];
    const size_t stride = (starts.units[n - 1] + 1) * BLOCK;
    double *inputs = work, *slopes = inputs + starts.inputs[n] * BLOCK;
    double *deltas = slopes + starts.units[n] * BLOCK;
    char *left = (char *)(deltas + q * stride);
    for (size_t first = 0; first < rows.count; first += BLOCK) {
        const size_t count = CGRN_MIN(BLOCK, rows.count - first);
        ISA(layers_gather)(count, widths[0], rows.x + first * widths[0], inputs);
        double *weights = ISA(layers_forward)(shape, parameters, inputs, slopes);
        ISA(layers_gather)(count, q, rows.weights + first * q, weights);
        ISA(layers_deltas)(shape, &starts, parameters, weights, slopes, deltas);
        char *sums = all_sums;
        for (size_t l = 0; l < n; l++)
            for (size_t m = 0; m <= l; m++) {
                const double *own = deltas + starts.units[l] * BLOCK;
                const double *other = deltas + starts.units[m] * BLOCK;
                char *right = left;
                if (l + 1 < n)
                    right = ISA(layers_put_pairs)(widths[l + 1], own, widths[m + 1], other, q,
                                                  stride, is_single, right);
                else
                    for (size_t k = 0; k < q * stride; k += stride)
                        right = ISA(layers_put_pairs)(1, own + k, widths[m + 1], other + k, 1, 0,
                                                      is_single, right);
                ISA(layers_put_pairs)(widths[l] + 1, inputs + starts.inputs[l] * BLOCK,
                                      widths[m] + 1, inputs + starts.inputs[m] * BLOCK, 1, 0,
                                      is_single, right);
                const size_t n_left = unit_pairs(shape, l, m), n_right = input_pairs(shape, l, m);
                product(is_single, n_left, n_right, left, right, sums);
                sums += n_left * n_right * (is_single ? sizeof(float) : sizeof(double));
            }
    }
}

#undef EACH_TILE
