"""Points from coarse to fine, and the nearest coarser ones of each.

Both come from one k-d tree. SciPy's cannot be asked for earlier points only, or be told of a new
one, which is what these two searches do at every step.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t
from libc.stdlib cimport free, realloc

from cgrn._native.signals cimport poll_signals

import numpy as np

from cgrn._native.threads import for_ranges

cdef enum:
    LEAF = 24
    MOST_NEIGHBORS = 256

# A sweep takes every point whose squared distance to those taken is this share of the greatest.
cdef double SWEEP = 0.9

cdef struct Point:
    double[3] z
    double gap  # squared distance to the nearest point taken; -1 once it is taken itself
    int32_t number, turn

cdef struct Node:
    double[3] lower, upper
    double gap  # the greatest of its points'
    int32_t start, stop, turn  # the least of its points'
    int32_t right  # 0 for a leaf; the left child is the next node

cdef struct Search:
    const double *z
    int32_t before
    Py_ssize_t wanted, count
    double bound
    double[3 * MOST_NEIGHBORS] gaps
    int32_t[3 * MOST_NEIGHBORS] places


cdef inline double to_point(const double *a, const double *b) noexcept nogil:
    cdef double x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2]
    return x * x + y * y + z * z


cdef inline double to_box(const Node *node, const double *z) noexcept nogil:
    cdef double[3] nearest
    cdef int axis
    for axis in range(3):
        nearest[axis] = min(max(z[axis], node.lower[axis]), node.upper[axis])
    return to_point(nearest, z)


cdef void keep_nearest(Search *search, Py_ssize_t slack) noexcept nogil:
    """Drop the farthest candidates, down to at most `slack` more than are wanted."""
    cdef Py_ssize_t i, below, kept = 0
    cdef double low = 0, high = 0, middle
    for i in range(search.count):
        high = max(high, search.gaps[i])
    # Counting has no branches to mispredict, so bisection beats a selection algorithm.
    below = search.count
    for _ in range(40):
        if below <= search.wanted + slack:
            break
        middle, kept = (low + high) / 2, 0
        for i in range(search.count):
            kept += search.gaps[i] <= middle
        if kept >= search.wanted:
            high, below = middle, kept
        else:
            low = middle
    # What is still in excess is tied at the bound.
    cdef Py_ssize_t excess = below - search.wanted - slack
    kept = 0
    for i in range(search.count):
        middle = search.gaps[i]
        search.gaps[kept], search.places[kept] = middle, search.places[i]
        if excess > 0 and low <= middle <= high and (middle > low or low == 0):
            excess -= 1
        else:
            kept += middle <= high
    search.count, search.bound = kept, high


cdef class Hierarchy:
    """Orders points (n, up to 3) so that each is about the farthest from those before it.

    The `seeds` go first. `order` lists the points so that neighbours stay close in memory, and all
    else counts places in that list: `turns` has each point's turn, from 0 for the coarsest.
    """

    cdef Point *points
    cdef Node *nodes
    cdef int32_t n_points, n_nodes, capacity
    cdef object table
    cdef readonly object order, turns

    def __init__(self, points, seeds):
        layout = np.dtype([("z", float, 3), ("gap", float), ("number", "i4"), ("turn", "i4")])
        self.table, self.n_points = np.zeros(len(points), layout), len(points)
        self.table["z"][:, :points.shape[1]] = points
        self.table["gap"], self.table["number"] = np.inf, np.arange(len(points))
        cdef unsigned char[::1] memory = self.table.view(np.uint8)
        self.points = <Point *>&memory[0]
        with nogil:
            self.build(0, self.n_points)
        self.order = self.table["number"].astype(np.intp)
        first = np.flatnonzero(np.isin(self.order, seeds))
        for turn, place in enumerate(first):
            self.take(place, turn)
        self.take_the_rest(len(first))
        self.turns = self.table["turn"].copy()

    def __dealloc__(self):
        free(self.nodes)

    cdef int build(self, int32_t start, int32_t stop) except -1 nogil:
        """Add the node of these points, and halve its longest side until leaves are left."""
        cdef Node node
        cdef void *grown
        cdef int32_t i, axis, longest = 0, own = self.n_nodes, split = start
        node.gap, node.start, node.stop, node.turn, node.right = INFINITY, start, stop, 0, 0
        for axis in range(3):
            node.lower[axis], node.upper[axis] = INFINITY, -INFINITY
        for i in range(start, stop):
            for axis in range(3):
                node.lower[axis] = min(node.lower[axis], self.points[i].z[axis])
                node.upper[axis] = max(node.upper[axis], self.points[i].z[axis])
        if own == self.capacity:
            self.capacity = 2 * own + 64
            grown = realloc(self.nodes, self.capacity * sizeof(Node))
            if not grown:
                raise MemoryError
            self.nodes = <Node *>grown
        self.nodes[own], self.n_nodes = node, own + 1
        if stop - start <= LEAF:
            return 0
        for axis in range(1, 3):
            if node.upper[axis] - node.lower[axis] > node.upper[longest] - node.lower[longest]:
                longest = axis
        cdef double middle = (node.lower[longest] + node.upper[longest]) / 2
        cdef Point point
        for i in range(start, stop):  # a partition without branches
            point = self.points[i]
            self.points[i], self.points[split] = self.points[split], point
            split += point.z[longest] < middle
        if split == start:  # the points coincide
            split = (start + stop) // 2
        self.build(start, split)
        self.nodes[own].right = self.n_nodes
        return self.build(split, stop)

    cdef void cover(self, Node *node, const double *z) noexcept nogil:
        """Lower the gaps of the points that z is now the nearest to."""
        cdef int32_t i
        cdef double gap = 0
        if not node.right:
            for i in range(node.start, node.stop):
                self.points[i].gap = min(self.points[i].gap, to_point(self.points[i].z, z))
                gap = max(gap, self.points[i].gap)
            node.gap = gap
            return
        cdef Node *right = self.nodes + node.right
        if to_box(node + 1, z) < node[1].gap:
            self.cover(node + 1, z)
        if to_box(right, z) < right.gap:
            self.cover(right, z)
        node.gap = max(node[1].gap, right.gap)

    cdef void take(self, int32_t place, int32_t turn) noexcept nogil:
        self.points[place].gap, self.points[place].turn = -1, turn
        self.cover(self.nodes, self.points[place].z)

    cdef int32_t sweep(self, Node *node, double least, int32_t turn) noexcept nogil:
        """Take each point whose gap is still at least this, and return the next turn."""
        cdef int32_t i
        if node.gap < least:
            return turn
        if node.right:
            return self.sweep(self.nodes + node.right, least, self.sweep(node + 1, least, turn))
        for i in range(node.start, node.stop):
            if self.points[i].gap >= least:
                self.take(i, turn)
                turn += 1
        return turn

    cdef int take_the_rest(self, int32_t turn) except -1:
        cdef int32_t i
        cdef Node *node
        cdef double last_poll = 0
        with nogil:
            while turn < self.n_points:
                turn = self.sweep(self.nodes, SWEEP * self.nodes.gap, turn)
                poll_signals(&last_poll)
            node = self.nodes + self.n_nodes
            while node > self.nodes:
                node -= 1
                node.turn = min(node[1].turn, self.nodes[node.right].turn) if node.right else (
                    INT32_MAX
                )
                for i in range(node.start, node.start if node.right else node.stop):
                    node.turn = min(node.turn, self.points[i].turn)
        return 0

    cdef void collect(self, const Node *node, Search *search, int32_t skipped) noexcept nogil:
        cdef Py_ssize_t i, count = search.count
        cdef double gap, other
        if not node.right:
            for i in range(node.start, node.stop):
                gap = to_point(self.points[i].z, search.z)
                search.gaps[count], search.places[count] = gap, i
                count += (gap < search.bound) & (
                    <unsigned>(self.points[i].turn - skipped) < <unsigned>(search.before - skipped)
                )
            search.count = count
            if count >= 2 * search.wanted:
                keep_nearest(search, search.wanted // 4)
            return
        cdef const Node *first = node + 1
        cdef const Node *second = self.nodes + node.right
        gap, other = to_box(first, search.z), to_box(second, search.z)
        if other < gap:
            first, second, gap, other = second, first, other, gap
        if gap < search.bound and first.turn < search.before:
            self.collect(first, search, skipped)
        if other < search.bound and second.turn < search.before:
            self.collect(second, search, skipped)

    def nearest(self, const int32_t[::1] before, int32_t skipped, int32_t[:, :] out):
        """Fill each point's row with its nearest others of turns from `skipped` up to `before`.

        Rows with too few end in -1.
        """
        if out.shape[1] > MOST_NEIGHBORS:
            raise ValueError(f"At most {MOST_NEIGHBORS} neighbours can be found.")

        def run(Py_ssize_t start, Py_ssize_t stop):
            cdef Search search
            cdef Py_ssize_t i, j
            search.wanted = out.shape[1]
            with nogil:
                for i in range(start, stop):
                    search.z, search.before = self.points[i].z, before[i]
                    search.count, search.bound = 0, INFINITY
                    if search.before > skipped:
                        self.collect(self.nodes, &search, skipped)
                    keep_nearest(&search, 0)
                    for j in range(search.wanted):
                        out[i, j] = search.places[j] if j < search.count else -1

        for_ranges(run, self.n_points, 100 * out.shape[1])
