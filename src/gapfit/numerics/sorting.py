"""Sorting and searching without the branches that a processor would mispredict."""

import numpy as np

from gapfit.arrays import Indices, Vector
from gapfit.numerics.compiler import helper

_NEARLY_SORTED = 24  # buckets up to this size are left to the closing insertion sort


@helper
def sort_with_order(keys: Vector, order: Indices) -> None:
    """A stable bucket sort of finite keys, in place. `order` gets where each came from."""
    size = keys.size
    for i in range(size):
        order[i] = i
    pending = np.empty((size // _NEARLY_SORTED + 1, 2), np.int64)
    ends, bucket, old_order = np.empty((3, size + 1), np.int64)
    old_keys = np.empty(size)
    pending[0, 0], pending[0, 1] = 0, size
    waiting = 1 if size > _NEARLY_SORTED else 0
    while waiting:
        waiting -= 1
        start, count = pending[waiting, 0], pending[waiting, 1]
        part, part_order = keys[start:], order[start:]
        low = high = part[0]
        for i in range(count):
            low = part[i] if part[i] < low else low
            high = part[i] if part[i] > high else high
            old_keys[i], old_order[i], ends[i + 1] = part[i], part_order[i], 0
        scale = (count - 1) / (high - low)
        if not 0.0 < scale < np.inf:
            continue
        ends[0] = 0
        for i in range(count):
            bucket[i] = np.int32((old_keys[i] - low) * scale)
        for i in range(count):
            ends[np.uintp(bucket[i] + 1)] += 1
        for i in range(count):
            if ends[i + 1] > _NEARLY_SORTED:
                pending[waiting, 0], pending[waiting, 1] = start + ends[i], ends[i + 1]
                waiting += 1
            ends[i + 1] += ends[i]
        for i in range(count):
            slot = np.uintp(ends[np.uintp(bucket[i])])
            ends[np.uintp(bucket[i])] += 1
            part[slot], part_order[slot] = old_keys[i], old_order[i]
    # Swapping neighbours without branches leaves the insertion sort few to mispredict.
    for sweep in range(4):
        for pair in range((size - sweep % 2) // 2):
            a = np.uintp(2 * pair + sweep % 2)
            b = np.uintp(2 * pair + sweep % 2 + 1)
            first, second, swap = keys[a], keys[b], -np.int64(keys[a] > keys[b])
            keys[a], keys[b] = min(first, second), max(first, second)
            difference = (order[a] ^ order[b]) & swap
            order[a], order[b] = order[a] ^ difference, order[b] ^ difference
    for i in range(1, size):
        key, origin, place = keys[i], order[i], i
        while place > 0 and keys[place - 1] > key:
            keys[place], order[place] = keys[place - 1], order[place - 1]
            place -= 1
        keys[place], order[place] = key, origin


@helper
def count_below(ordered: Vector, values: Vector, counts: Indices) -> None:
    """Binary searches in step with each other, so that none waits on its own last comparison."""
    for i in range(values.size):
        counts[i] = 0
    span = ordered.size + 1
    while span > 1:
        half = span >> 1
        probes = ordered[half - 1 :]
        for i in range(values.size):
            counts[i] += half & -np.int64(probes[np.uintp(counts[i])] < values[i])
        span -= half


@helper
def find_ties(ordered: Vector, starts: Indices, stops: Indices) -> None:
    """The run of equal values that each place belongs to."""
    last = ordered.size - 1
    starts[0], stops[last] = 0, last + 1
    for i in range(last):
        starts[i + 1] = i + 1 - (i + 1 - starts[i]) * (ordered[i + 1] == ordered[i])
        j = np.uintp(last - i - 1)
        following = np.uintp(last - i)
        stops[j] = last - i + (stops[following] - last + i) * (ordered[j] == ordered[following])
