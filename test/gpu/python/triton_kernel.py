"""A kernel for features.py. Triton looks a kernel's names up in its module, which must therefore import Triton."""

import triton
import triton.language as tl


@triton.jit
def advance(values, step, BLOCK: tl.constexpr):
    places = values + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(places, tl.load(places) * 3 + step)
