"""Bit counting for kernels."""

import numpy as np

from assembler.compiled import inlined


@inlined
def count_bits(word: np.uint64) -> np.int64:
    """LLVM knows this sequence, and turns it into the processor's own instruction."""
    word = word - ((word >> np.uint64(1)) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))
