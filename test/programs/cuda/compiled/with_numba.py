"""numba's kernels, which NVVM compiles and the driver links: with shared memory, atomics, a ufunc and a stream."""

import numpy as np
import steps
from numba import cuda, float32, vectorize


@cuda.jit
def reverse(x):
    tile = cuda.shared.array(64, float32)
    tile[cuda.threadIdx.x] = x[cuda.grid(1)]
    cuda.syncthreads()
    x[cuda.grid(1)] = tile[63 - cuda.threadIdx.x]


@cuda.jit
def count(x, counts):
    cuda.atomic.add(counts, int(x[cuda.grid(1)] > 0.5), 1)


@vectorize(["float32(float32, float32)"], target="cuda")
def add(a, b):
    return a + b


stream = cuda.stream()
x, y = (cuda.to_device(np.linspace(0, top, 256, dtype=np.float32), stream) for top in (1, 2))
counts = cuda.to_device(np.zeros(2, np.int32), stream)


def step():
    for _ in range(4):
        reverse[4, 64, stream](x)
        count[4, 64, stream](x, counts)
        add(x, y, out=y, stream=stream)
    results = [array.copy_to_host(stream=stream) for array in (y, counts)]
    stream.synchronize()
    return results


steps.run(step)
