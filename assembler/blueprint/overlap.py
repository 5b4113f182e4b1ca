"""Overlap among very many forms. Each item has a bit per form, so one machine word counts for 64 forms at once."""

import numpy as np

from assembler.arrays import Array
from assembler.budget import in_threads
from assembler.compiled import inner, kernel, lean

WORDS = 256
"""Counted at a time, so that the counters stay in the processor's cache."""


def new_index(items: int, forms: int) -> Array:
    return np.zeros((items, -(-forms // 64)), np.uint64)


def new_counters(longest: int) -> Array:
    """A row per binary digit, and two to work in."""
    return np.zeros((int(longest).bit_length() + 2, WORDS), np.uint64)


@inner
def enter(index: Array, items: Array, form: int) -> None:
    for item in items:
        index[item, form >> 6] |= np.uint64(1) << np.uint64(form & 63)


@inner
def _count(index: Array, items: Array, first: int, words: int, counters: Array) -> None:
    carry = counters[-1]
    counters.fill(0)
    for added in range(len(items)):
        row = index[items[added], first : first + words]
        for word in range(words):
            carry[word] = row[word]
        digit = 0
        while 1 << digit <= added + 1:
            bits = counters[digit]
            for word in range(words):
                held = bits[word]
                bits[word] = held ^ carry[word]
                carry[word] &= held
            digit += 1


@inner
def _first_beyond(counters: Array, forms: int, limit: int, above: bool) -> int:
    """The first of so many forms whose count is above the limit, or below it; -1 if there is none."""
    words, digits = (forms + 63) >> 6, len(counters) - 2
    if limit >= 1 << digits:
        return -1 if above else 0
    beyond, equal, ones = counters[-1], counters[-2], ~np.uint64(0)
    beyond.fill(0)
    equal.fill(ones)
    for digit in range(digits - 1, -1, -1):
        bits, wanted = counters[digit], ones if limit >> digit & 1 else np.uint64(0)
        side = ~wanted if above else wanted
        for word in range(words):
            differs = bits[word] ^ wanted
            beyond[word] |= equal[word] & differs & side
            equal[word] &= ~differs
    for word in range(words):
        for bit in range(min(64, forms - 64 * word) if beyond[word] else 0):
            if beyond[word] >> np.uint64(bit) & np.uint64(1):
                return 64 * word + bit
    return -1


@inner
def first_sharing_more(index: Array, items: Array, forms: int, most: int, counters: Array) -> int:
    """The first of so many forms that holds more than `most` of the items, or -1."""
    for first in range(0, forms, 64 * WORDS):
        here = min(forms - first, 64 * WORDS)
        _count(index, items, first >> 6, (here + 63) >> 6, counters)
        found = _first_beyond(counters, here, most, True)
        if found >= 0:
            return first + found
    return -1


@lean
def _fill(index: Array, starts: Array, items: Array) -> None:
    for form in range(len(starts) - 1):
        enter(index, items[starts[form] : starts[form + 1]], form)


@kernel
def _range(index: Array, starts: Array, items: Array, part: int, parts: int, counters: Array) -> tuple[int, int]:
    least, most = 1 << (len(counters) - 2), 0
    for first in range(0, len(starts) - 1, 64 * WORDS):
        for form in range(first + 1 + part, len(starts) - 1, parts):
            here = min(form - first, 64 * WORDS)
            _count(index, items[starts[form] : starts[form + 1]], first >> 6, (here + 63) >> 6, counters)
            while _first_beyond(counters, here, most, True) >= 0:
                most += 1
            while least > 0 and _first_beyond(counters, here, least, False) >= 0:
                least -= 1
    return least, most


def overlap_range(starts: Array, items: Array, width: int) -> tuple[float, float]:
    """The fewest and the most items that two forms share. Form k is items[starts[k] : starts[k + 1]]."""
    starts, items = starts.astype(np.int64), items.astype(np.int32)
    index, longest = new_index(width, len(starts) - 1), int(np.diff(starts).max())
    _fill(index, starts, items)
    ranges = in_threads(lambda part: _range(index, starts, items, part, 2, new_counters(longest)), range(2))
    return float(min(least for least, _ in ranges)), float(max(most for _, most in ranges))
