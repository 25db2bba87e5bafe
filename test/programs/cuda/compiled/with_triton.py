"""Triton's kernels: plain, with an assertion and a print, with tensor descriptors and clusters on 9.0, and autotuned."""

import steps
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def accumulate(x, y, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit(debug=True)
def talk(x):
    value = tl.load(x)
    tl.device_assert(value == value, "not a number")
    tl.device_print("value", value)


@triton.jit
def multiply(a, b, c, SIDE: tl.constexpr):
    c.store([0, 0], tl.dot(a.load([0, 0]), b.load([0, 0])).to(tl.float16))


@triton.jit
def double(x, SIDE: tl.constexpr):
    tile = tl.make_tensor_descriptor(x, [SIDE, SIDE], [SIDE, 1], [SIDE, SIDE])
    tile.store([0, 0], 2 * tile.load([0, 0]))


torch.manual_seed(0)
x, y = torch.rand(4096).cuda(), torch.rand(4096).cuda()
a, b, c = (torch.rand(64, 64).half().cuda() for _ in range(3))
triton.set_allocator(lambda size, alignment, stream: torch.zeros(size, dtype=torch.int8, device="cuda"))
has_hopper = torch.cuda.get_device_capability() >= (9, 0)


def step():
    for n in range(256, 4096, 256):
        accumulate[(n // 256,)](x, y, n, BLOCK=256)
    talk[(1,)](y)
    multiply[(1,)](*(TensorDescriptor.from_tensor(t, [64, 64]) for t in (a, b, c)), SIDE=64)
    if has_hopper:
        double[(1,)](c, SIDE=64)
        accumulate[(2,)](x, y, 4096, BLOCK=2048, num_ctas=2)
    return steps.to_host(y, c)


steps.run(step)

# The autotuner's choice depends on time, so it comes last and its result is not printed.
configs = [triton.Config({"BLOCK": block}) for block in (256, 512)]
tuned = triton.autotune(configs, key=["n"], do_bench=lambda call, quantiles: triton.testing.do_bench(call, 0, 0, quantiles=quantiles))(accumulate)
tuned[lambda chosen: (4096 // chosen["BLOCK"],)](x, y, 4096)
torch.cuda.synchronize()
assert tuned.best_config in configs and all(0 < times[0] < float("inf") for times in tuned.configs_timings.values())
print("tuned")
