"""A classification or regression tree (Breiman and others 1984), with donors in its leaves.

Every cut of a predictor is tried. Each predictor's rows are sorted once, highest first, and a split
keeps them in order, so no node sorts. Rows at a predictor's lowest value are left off its list,
which makes all of a category's indicators cost as little as one number.

An entry of a list holds a row in its low bits and the rank of the row's value above them.
"""

import numpy as np

from gapfit.arrays import Indices, Matrix, Vector
from gapfit.numerics.compiler import helper, kernel
from gapfit.numerics.linalg import dot, fill
from gapfit.numerics.sorting import sort_with_order

LEAF = 5  # the fewest different rows in one
_ROW_BITS = 32
_ROW = (1 << _ROW_BITS) - 1
_MOST_WAITING = 40  # nodes; the smaller child goes first, so each holds twice the rows of the next
_BETTER = 1 + 1e-12  # so that rounding does not choose among equal splits


@helper
def _list_rows(column: Vector, rows: Indices, entries: Indices) -> tuple[int, float]:
    """List the rows above the lowest value. Returns their number, and that value."""
    keys, places, order = np.empty(rows.size), np.empty_like(rows), np.empty_like(rows)
    lowest, size, rank = np.inf, 0, 0
    for row in rows:
        lowest = column[row] if column[row] < lowest else lowest
    for i in range(rows.size):
        keys[size], places[size] = -column[rows[i]], i
        size += column[rows[i]] > lowest
    sort_with_order(keys[:size], order)
    for i in range(size):
        rank += i > 0 and keys[i] != keys[i - 1]
        entries[i] = rank << _ROW_BITS | places[order[i]]
    return size, lowest


@helper
def _best_cut(
    entries: Indices,
    size: int,
    weight: float,
    weights: Vector,
    amounts: Vector,
    classes: Indices,
    totals: Vector,
    above: Vector,
    best: float,
) -> tuple[int, float]:
    """How many entries lie above the cut that beats `best` by most, or 0, and its score.

    The score adds, for each side and class, the squared sum of amounts over the side's weight. For
    one class that is least squares, and for amounts that are weights it is Gini's criterion.
    """
    fill(above, 0.0)
    high_squares, low_squares, high_weight, found = 0.0, dot(totals, totals), 0.0, 0
    for i in range(min(entries.size, size - LEAF)):
        row = np.uintp(entries[i] & _ROW)
        own, amount = np.uintp(classes[row]), amounts[row]
        step = amount * (2 * above[own] + amount)
        above[own] += amount
        high_squares += step
        low_squares += step - 2 * amount * totals[own]
        high_weight += weights[row]
        if i + 1 < entries.size and entries[i] >> _ROW_BITS == entries[i + 1] >> _ROW_BITS:
            continue
        low_weight = weight - high_weight
        scaled, scale = (
            high_squares * low_weight + low_squares * high_weight,
            high_weight * low_weight,
        )
        if scaled > best * _BETTER * scale and i + 1 >= LEAF:
            found, best = i + 1, scaled / scale
    return found, best


@helper
def _partition(entries: Indices, goes_first: Indices, spare: Indices) -> int:
    """Move some rows' entries to the front, keeping both parts in order. Returns their number."""
    first = 0
    for i in range(entries.size):
        entry = entries[i]
        entries[np.uintp(first)] = spare[np.uintp(i - first)] = entry
        first += goes_first[np.uintp(entry & _ROW)]
    rest = entries[first:]
    for i in range(rest.size):
        rest[i] = spare[i]
    return first


@kernel
def grow_tree(
    x: Matrix,
    slots: Indices,
    rows: Indices,
    values: Vector,
    weights: Vector,
    amounts: Vector,
    classes: Indices,
    uniforms: Matrix,
) -> tuple[Indices, Vector, Vector]:
    """Grow on some slots and rows of x. The rows' `values` rise, and `weights` count their copies.

    `uniforms` has a row for each `LEAF` rows, and a column for each predictor to try at a split.
    More are tried only if none of those can be cut.

    Returns the nodes, their thresholds, and the donors' values, which rise within a leaf. A node is
    its slot and its children above and below the threshold, or -1 and its donors' start and stop.
    """
    count, width, tried = rows.size, slots.size, uniforms.shape[1]
    most = 2 * (count // LEAF) + 1
    nodes, thresholds = np.empty((most, 3), np.int64), np.empty(most)
    entries, lowest = np.empty((width + 1) * count, np.int64), np.empty(width)
    # For each waiting node, its part of each predictor's list, and last of a list of every row.
    starts = np.empty((_MOST_WAITING, width + 1), np.int64)
    stops, waiting = np.empty_like(starts), np.empty(_MOST_WAITING, np.int64)
    turns, goes_first, spare = np.empty_like(slots), np.empty_like(rows), np.empty_like(rows)
    totals, above = np.empty(classes[-1] + 1), np.empty(classes[-1] + 1)
    used, copies = 0, 0.0
    for j in range(width):
        listed, lowest[j] = _list_rows(x[slots[j]], rows, entries[used:])
        starts[0, j], stops[0, j], turns[j] = used, used + listed, j
        used += listed
    starts[0, width], stops[0, width] = used, used + count
    for i in range(count):
        entries[used + i] = i
        copies += weights[i]
    donors = np.empty(int(copies))

    waiting[0] = top = searches = given = 0
    made = 1
    while top >= 0:
        node, members = waiting[top], entries[starts[top, width] : stops[top, width]]
        size, chosen, high, best, weight = members.size, -1, 0, -1.0, 0.0
        if size >= 2 * LEAF and values[members[0]] < values[members[-1]]:
            fill(totals, 0.0)
            for row in members:
                totals[classes[row]] += amounts[row]
                weight += weights[row]
            for turn in range(width):
                if turn < tried:
                    other = turn + int(uniforms[searches, turn] * (width - turn))
                    turns[turn], turns[other] = turns[other], turns[turn]
                elif high:
                    break
                j = turns[turn]
                if stops[top, j] - starts[top, j] >= LEAF:
                    own = entries[starts[top, j] : stops[top, j]]
                    found, best = _best_cut(
                        own, size, weight, weights, amounts, classes, totals, above, best
                    )
                    if found:
                        chosen, high = j, found
            searches += 1

        if not high:
            nodes[node, 0], nodes[node, 1] = -1, given
            for row in members:
                for _ in range(int(weights[row])):
                    donors[given] = values[row]
                    given += 1
            nodes[node, 2] = given
            top -= 1
            continue

        own, column = entries[starts[top, chosen] : stops[top, chosen]], x[slots[chosen]]
        upper = column[rows[own[high - 1] & _ROW]]
        lower = column[rows[own[high] & _ROW]] if high < own.size else lowest[chosen]
        halfway = (lower + upper) / 2
        thresholds[node] = halfway if halfway < upper else lower
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = slots[chosen], made, made + 1
        high_first = int(2 * high <= size)
        for row in members:
            goes_first[row] = 1 - high_first
        for i in range(high):
            goes_first[own[i] & _ROW] = high_first
        for j in range(width + 1):
            start, stop = starts[top, j], stops[top, j]
            if stop - start < LEAF:  # it can never be cut again
                stop = start
            middle = start + _partition(entries[start:stop], goes_first, spare)
            starts[top + 1, j], stops[top + 1, j] = start, middle
            starts[top, j], stops[top, j] = middle, stop
        waiting[top + 1], waiting[top] = made + 1 - high_first, made + high_first
        made += 2
        top += 1
    return nodes[:made], thresholds[:made], donors


@kernel
def draw_from_leaves(
    nodes: Indices, thresholds: Vector, donors: Vector, x: Matrix, rows: Indices, uniforms: Vector
) -> Vector:
    """For each of the rows of x, a donor in its leaf. A larger uniform gives a larger value."""
    draws = np.empty(rows.size)
    for i in range(rows.size):
        node = 0
        while nodes[node, 0] >= 0:
            node = nodes[node, 2 - (x[nodes[node, 0], rows[i]] > thresholds[node])]
        start, size = nodes[node, 1], nodes[node, 2] - nodes[node, 1]
        draws[i] = donors[start + min(int(uniforms[i] * size), size - 1)]
    return draws
