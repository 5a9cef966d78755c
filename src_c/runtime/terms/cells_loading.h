/* Reading a record of cells, and laying it out. Loaded, a term has:
 *
 *   GRIDS     numbers  [grids][d][3]: cells across the cube, the first cell, the cells held
 *   STRIDES   indices  [grids][d + 1]: along each axis, then where its pointers or lines
 *                      start; with knots, then the cells along each axis
 *   POINTERS  indices  as in the file
 *   LINES     indices  as in the file, times the size of a row
 *   KNOTS     numbers  as in the file
 *   BASES     numbers  [order][8]: the powers of a cell's B-splines; with knots, that for each cell
 *                      of each axis
 *   coefficients       [outputs][rows] for a few outputs; otherwise as in the file */

/* Offsets fit 32 bits, a cell's number in its grid a float, and the cells across the cube 63 bits.
 */
#define CGRN_CELLS_MAX_SIZE ((size_t)1 << 30)
#define CGRN_CELLS_MAX_SIDE ((uint64_t)1 << 24)
#define CGRN_CELLS_MAX_ACROSS ((uint64_t)1 << 62)

/* Nanoseconds: for each axis, to pass a branch or a bisection of its knots; for each register that
 * is summed. Past the size of a second-level cache, sums slow down as a power of the size. */
#define CGRN_BRANCH_COST 2.0
#define CGRN_KNOT_COST 1.0
#define CGRN_CELL_LOAD_COST 0.55
#define CGRN_CACHED_NUMBERS 131072.0
#define CGRN_UNCACHED_POWER 0.45

/* Entry i of a list in a file, which holds two to a word. */
static inline uint32_t cgrn_half_word(const unsigned char *file, size_t list, size_t i) {
    return (uint32_t)(cgrn_word(file, list + i / 2) >> 32 * (i % 2));
}

/* Passes over such a list, and returns its offset. */
static inline size_t cgrn_read_list(cgrn_cursor *cursor, size_t count) {
    const size_t start = cursor->next, n_words = (count + 1) / 2;
    if (cgrn_expect(cursor, n_words <= cursor->end - start, CGRN_ERROR_INVALID))
        cursor->next += n_words;
    return start;
}

/* The cells that a grid holds along an axis, from a file that has been checked that far. */
static inline size_t cgrn_cells_along(const unsigned char *file, const cgrn_term *term, size_t grid,
                                      size_t axis) {
    const size_t d = term->map.rank;
    return (size_t)cgrn_word(file, term->fields[CGRN_CELLS_GRIDS] + (3 * grid + 2) * d + axis);
}

/* A branch's pointers, or a patch's lines, along an axis. */
static inline size_t cgrn_entries_along(const unsigned char *file, const cgrn_term *term,
                                        size_t grid, size_t axis) {
    const size_t n = cgrn_cells_along(file, term, grid, axis);
    if (grid < term->fields[CGRN_CELLS_N_BRANCHES]) return n;
    return axis + 1 < term->map.rank ? n + term->fields[CGRN_CELLS_ORDER] - 1 : 1;
}

/* Checks the next grid, and counts its pointers or its lines. */
static inline void cgrn_read_grid(cgrn_cursor *cursor, cgrn_term *term, size_t grid) {
    const size_t d = term->map.rank, start = cgrn_read_array(cursor, 3, d);
    const int is_patch = grid >= term->fields[CGRN_CELLS_N_BRANCHES];
    size_t *total = term->fields + (is_patch ? CGRN_CELLS_N_LINES : CGRN_CELLS_N_POINTERS);
    size_t n_entries = 1;
    for (size_t a = 0; a < d && cursor->status == CGRN_OK; a++) {
        const uint64_t across = cgrn_word(cursor->bytes, start + a);
        const uint64_t first = cgrn_word(cursor->bytes, start + d + a);
        const uint64_t n = cgrn_word(cursor->bytes, start + 2 * d + a);
        const int fits = across <= CGRN_CELLS_MAX_ACROSS && first < across && n >= 1 &&
                         n <= CGRN_MIN(across - first, CGRN_CELLS_MAX_SIDE) &&
                         (grid || n == across);
        if (!cgrn_expect(cursor, fits, CGRN_ERROR_INVALID)) return;
        const size_t along = cgrn_entries_along(cursor->bytes, term, grid, a);
        cgrn_expect(cursor, along <= (CGRN_CELLS_MAX_SIZE - *total) / n_entries,
                    CGRN_ERROR_INVALID);
        n_entries *= along;
    }
    *total += n_entries;
}

/* Pointers lead only to later grids, so every search ends; and lines lie within the coefficients.
 */
static inline void cgrn_check_entries(cgrn_cursor *cursor, const cgrn_term *term) {
    const size_t d = term->map.rank, *fields = term->fields;
    for (size_t grid = 0, i = 0; grid < fields[CGRN_CELLS_N_GRIDS]; grid++) {
        if (cursor->status != CGRN_OK) return;
        const int is_patch = grid >= fields[CGRN_CELLS_N_BRANCHES];
        const size_t list = fields[is_patch ? CGRN_CELLS_LINES : CGRN_CELLS_POINTERS];
        const uint64_t length =
            cgrn_cells_along(cursor->bytes, term, grid, d - 1) + fields[CGRN_CELLS_ORDER] - 1;
        size_t n = 1;
        for (size_t a = 0; a < d; a++)
            n *= cgrn_entries_along(cursor->bytes, term, grid, a);
        if (grid == fields[CGRN_CELLS_N_BRANCHES]) i = 0;
        while (n--) {
            const uint32_t entry = cgrn_half_word(cursor->bytes, list, i++);
            cgrn_expect(cursor,
                        is_patch ? entry + length <= term->n_coefficients
                                 : entry > grid && entry < fields[CGRN_CELLS_N_GRIDS],
                        CGRN_ERROR_INVALID);
        }
    }
}

static inline void cgrn_read_cell_knots(cgrn_cursor *cursor, cgrn_term *term) {
    term->fields[CGRN_CELLS_KNOTS] = cursor->next;
    for (size_t a = 0; a < term->map.rank && cursor->status == CGRN_OK; a++) {
        const size_t n = cgrn_cells_along(cursor->bytes, term, 0, a);
        const size_t knots = cgrn_read_array(cursor, n + 1, 1);
        double before = -1;
        for (size_t i = 0; i <= n && cursor->status == CGRN_OK; i++) {
            const double knot = cgrn_from_bits(cgrn_word(cursor->bytes, knots + i));
            cgrn_expect(cursor, i == 0 ? knot == 0 : knot > before && (i < n || knot == 1),
                        CGRN_ERROR_INVALID);
            before = knot;
        }
        term->fields[CGRN_CELLS_N_KNOTS] += n + 1;
    }
}

static inline void cgrn_read_cells(cgrn_cursor *cursor, const cgrn_layout *layout,
                                   cgrn_term *term) {
    size_t *fields = term->fields;
    const size_t d = layout->n_features,
                 degree = cgrn_read_count(cursor, 3, CGRN_CELLS_MAX_ORDER - 1);
    const size_t n_grids = cgrn_read_count(cursor, 1, CGRN_CELLS_MAX_SIZE);
    const size_t n_branches = cgrn_read_count(cursor, 0, n_grids - 1);
    const size_t has_knots = cgrn_read_count(cursor, 0, n_grids == 1);
    term->n_coefficients = cgrn_read_count(cursor, 1, CGRN_CELLS_MAX_SIZE / layout->n_sums);
    term->n_centers = term->n_coefficients;
    term->map = cgrn_read_map(cursor, d, 1);
    cgrn_expect(cursor, degree % 2 && d <= CGRN_CELLS_MAX_RANK && !term->map.dense,
                CGRN_ERROR_INVALID);
    fields[CGRN_CELLS_ORDER] = degree + 1;
    fields[CGRN_CELLS_N_GRIDS] = n_grids, fields[CGRN_CELLS_N_BRANCHES] = n_branches;

    fields[CGRN_CELLS_GRIDS] = cursor->next;
    for (size_t grid = 0; grid < n_grids && cursor->status == CGRN_OK; grid++)
        cgrn_read_grid(cursor, term, grid);
    fields[CGRN_CELLS_POINTERS] = cgrn_read_list(cursor, fields[CGRN_CELLS_N_POINTERS]);
    fields[CGRN_CELLS_LINES] = cgrn_read_list(cursor, fields[CGRN_CELLS_N_LINES]);
    cgrn_check_entries(cursor, term);
    if (has_knots) cgrn_read_cell_knots(cursor, term);
    term->coefficients = cgrn_read_array(cursor, term->n_coefficients, layout->n_sums);
}

/* The Cox-de Boor recurrence on polynomials in u, for the cell from u = 0 to 1. t holds the
 * 2 degree knots around it, so that t[degree - 1] = 0; `basis` starts as zeros. */
static inline void cgrn_expand_bsplines(const double *t, size_t degree, double *basis) {
    basis[0] = 1;
    for (size_t k = 1; k <= degree; k++)
        for (size_t j = k; j--;) {
            /* B-spline j hands (u - left) / (right - left) of itself to j + 1. */
            const double left = t[degree - k + j], right = t[degree + j];
            double lower = 0;
            for (double *b = basis + j; b <= basis + j + CGRN_CELLS_MAX_ORDER * k;
                 b += CGRN_CELLS_MAX_ORDER) {
                const double own = b[0];
                b[1] += (lower - left * own) / (right - left);
                b[0] = (right * own - lower) / (right - left);
                lower = own;
            }
        }
}

/* For cell i of n. Past either end, knots go on at the spacing of the cell there. */
static inline void cgrn_expand_cell(const double *knots, size_t n, size_t i, size_t degree,
                                    double *basis) {
    double t[2 * CGRN_CELLS_MAX_ORDER];
    for (size_t j = 0; j < 2 * degree; j++) {
        const double number = (double)(i + j + 1) - (double)degree;
        const size_t cell = number < 0 ? 0 : CGRN_MIN((size_t)number, n - 1);
        const double past = (number - (double)cell) * (knots[cell + 1] - knots[cell]);
        t[j] = (knots[cell] - knots[i] + past) / (knots[i + 1] - knots[i]);
    }
    cgrn_expand_bsplines(t, degree, basis);
}

static inline void cgrn_lay_out_grids(cgrn_pool *pool, const cgrn_term *stored,
                                      const cgrn_term *term) {
    const size_t d = term->map.rank, *fields = term->fields;
    size_t start = 0;
    for (size_t grid = 0; grid < fields[CGRN_CELLS_N_GRIDS]; grid++) {
        const int is_patch = grid >= fields[CGRN_CELLS_N_BRANCHES];
        const size_t from = stored->fields[CGRN_CELLS_GRIDS] + 3 * d * grid;
        uint32_t *strides = pool->indices + fields[CGRN_CELLS_STRIDES] + (d + 1) * grid;
        size_t size = 1;
        for (size_t a = d; a--;) {
            double *axis = pool->numbers + fields[CGRN_CELLS_GRIDS] + 3 * (d * grid + a);
            const size_t n = cgrn_cells_along(pool->file, stored, grid, a);
            axis[0] = (double)cgrn_word(pool->file, from + a);
            axis[1] = (double)cgrn_word(pool->file, from + d + a);
            axis[2] = (double)n;
            if (fields[CGRN_CELLS_N_KNOTS]) strides[d + 1 + a] = (uint32_t)n;
            strides[a] = is_patch && a == d - 1 ? 0 : (uint32_t)size;
            size *= cgrn_entries_along(pool->file, stored, grid, a);
        }
        if (grid == fields[CGRN_CELLS_N_BRANCHES]) start = 0;
        strides[d] = (uint32_t)start;
        start += size;
    }
}

static inline void cgrn_lay_out_cells(cgrn_pool *pool, const cgrn_layout *layout, cgrn_term *term) {
    const cgrn_term stored = *term;
    size_t *fields = term->fields;
    const size_t q = layout->n_sums, row = cgrn_cells_row_size(q);
    const size_t d = term->map.rank, n_grids = fields[CGRN_CELLS_N_GRIDS];
    const size_t n_knots = fields[CGRN_CELLS_N_KNOTS], degree = fields[CGRN_CELLS_ORDER] - 1;
    const size_t each = CGRN_CELLS_MAX_ORDER * (degree + 1);
    fields[CGRN_CELLS_GRIDS] = cgrn_reserve(pool, 3 * d * n_grids);
    fields[CGRN_CELLS_STRIDES] = cgrn_reserve_indices(pool, (d + 1) * n_grids + (n_knots ? d : 0));
    fields[CGRN_CELLS_POINTERS] = cgrn_reserve_indices(pool, fields[CGRN_CELLS_N_POINTERS]);
    fields[CGRN_CELLS_LINES] = cgrn_reserve_indices(pool, fields[CGRN_CELLS_N_LINES]);
    cgrn_move(pool, &fields[CGRN_CELLS_KNOTS], n_knots);
    fields[CGRN_CELLS_BASES] = cgrn_reserve(pool, each * (n_knots ? n_knots - d : 1));
    term->coefficients = cgrn_reserve(pool, term->n_coefficients * q + CGRN_LINE_NUMBERS);
    if (!pool->numbers) return;

    cgrn_lay_out_grids(pool, &stored, term);
    for (size_t i = 0; i < fields[CGRN_CELLS_N_POINTERS]; i++)
        pool->indices[fields[CGRN_CELLS_POINTERS] + i] =
            cgrn_half_word(pool->file, stored.fields[CGRN_CELLS_POINTERS], i);
    for (size_t i = 0; i < fields[CGRN_CELLS_N_LINES]; i++)
        pool->indices[fields[CGRN_CELLS_LINES] + i] =
            cgrn_half_word(pool->file, stored.fields[CGRN_CELLS_LINES], i) * (uint32_t)row;
    for (size_t i = 0; i < term->n_coefficients; i++)
        for (size_t k = 0; k < q; k++)
            pool->numbers[term->coefficients +
                          (row == 1 ? k * term->n_coefficients + i : i * q + k)] =
                cgrn_stored(pool, stored.coefficients + i * q + k);
    const double *knots = pool->numbers + fields[CGRN_CELLS_KNOTS];
    double *basis = pool->numbers + fields[CGRN_CELLS_BASES];
    if (!n_knots) cgrn_expand_cell((const double[]){0, 1}, 1, 0, degree, basis);
    for (size_t a = 0; n_knots && a < d; a++) {
        const size_t n = cgrn_cells_along(pool->file, &stored, 0, a);
        for (size_t i = 0; i < n; i++, basis += each)
            cgrn_expand_cell(knots, n, i, degree, basis);
        knots += n + 1;
    }
}

static inline double cgrn_cells_cost(const cgrn_layout *layout, const cgrn_term *term) {
    const double d = (double)term->map.rank, q = (double)layout->n_sums;
    const double order = (double)term->fields[CGRN_CELLS_ORDER];
    const double n_knots = (double)term->fields[CGRN_CELLS_N_KNOTS];
    const double loads =
        pow(order, d - 1) * (q <= CGRN_CELLS_FEW_OUTPUTS ? q : order * ceil(q / 8));
    const double size = fmax(1, (double)term->n_coefficients * q / CGRN_CACHED_NUMBERS);
    const double search = n_knots > 0
                              ? CGRN_KNOT_COST * log2(n_knots / d)
                              : CGRN_BRANCH_COST * (term->fields[CGRN_CELLS_N_BRANCHES] > 0);
    return d * search + CGRN_CELL_LOAD_COST * loads * pow(size, CGRN_UNCACHED_POWER);
}
