"""Kernels that PyTorch compiles with NVRTC: its own special and complex functions, the jiterator's, and a whole kernel of ours."""

import steps
import torch

SCALE = 'extern "C" __global__ void scale(float *x, float by, int n) { if (threadIdx.x < n) x[threadIdx.x] *= by; }'

torch.manual_seed(0)
x, z = torch.rand(64).cuda(), torch.rand(64, dtype=torch.complex64).cuda()
scale = torch.cuda._compile_kernel(SCALE, "scale")
blend = torch.cuda.jiterator._create_jit_fn("template <typename T> T blend(T a, T b, T weight) { return a + weight * b; }", weight=0.5)


def step():
    global x, z
    for _ in range(4):
        x = blend(torch.special.i0e(x), torch.special.entr(x), weight=0.25)
        z = torch.sigmoid(z)
        scale(grid=(1, 1, 1), block=(64, 1, 1), args=[x, 0.5, 64])
    return steps.to_host(x, z)


steps.run(step)
