"""Uses one of the ways to run code on a GPU that plain training does not, and reports a digest of the result.

    features.py compile|graph|expandable|triton|numba

No result depends on a choice that is made by timing, such as the size of a block.
"""

import importlib.util
import os
import sys
from collections.abc import Callable

import torch
from torch import Tensor, nn

from common import DEVICE, be_deterministic, digest, report

STEPS = 12
COUNT = 1 << 16


def layers() -> nn.Module:
    return nn.Sequential(nn.Linear(256, 512, bias=False), nn.GELU(), nn.Linear(512, 256, bias=False), nn.Tanh()).to(DEVICE)


def descend(model: nn.Module, optimizer: torch.optim.Optimizer, inputs: Tensor) -> None:
    optimizer.zero_grad()
    outputs = model(inputs)
    outputs.backward(outputs.detach() - inputs)
    optimizer.step()


def with_compile() -> list[Tensor]:
    model = layers()
    compiled = torch.compile(model, options={"triton.autotune_pointwise": False})
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    for _ in range(STEPS):
        descend(compiled, optimizer, torch.randn(64, 256).to(DEVICE))
    return list(model.parameters())


def with_graph() -> list[Tensor]:
    model, inputs = layers(), torch.randn(64, 256).to(DEVICE)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):  # a capture must follow a warm-up on another stream
        descend(model, optimizer, inputs)
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    optimizer.zero_grad()
    with torch.cuda.graph(graph):
        descend(model, optimizer, inputs)
    for _ in range(4 * STEPS):
        inputs.copy_(torch.randn(64, 256))
        graph.replay()
    return list(model.parameters())


def with_expandable_segments() -> list[Tensor]:
    kept = torch.randn(COUNT).to(DEVICE)
    for step in range(1, STEPS):
        grown = kept.repeat(step * 32)
        kept = grown[-COUNT:] * 0.5 + step
        del grown
        if step % 4 == 0:
            torch.cuda.empty_cache()
    if not any(segment["is_expandable"] for segment in torch.cuda.memory_snapshot()):
        raise RuntimeError("PyTorch made no expandable segment")
    return [kept]


def with_triton() -> list[Tensor]:
    from triton_kernel import advance

    values = torch.randint(1000, (COUNT,), dtype=torch.int32).to(DEVICE)
    for step in range(STEPS):
        advance[(COUNT // 1024,)](values, step + 2, BLOCK=1024)
    return [values]


def with_numba() -> list[Tensor]:
    from numba import cuda

    @cuda.jit
    def advance(values, step):  # numba takes the types from the arguments
        i = cuda.grid(1)
        values[i] = values[i] * 3 + step

    values = cuda.to_device(torch.randint(1000, (COUNT,)).numpy())
    for step in range(STEPS):
        advance[COUNT // 256, 256](values, step)
    return [torch.from_numpy(values.copy_to_host())]


# Each feature, with the package that it needs.
FEATURES: dict[str, tuple[Callable[[], list[Tensor]], str]] = {
    "compile": (with_compile, "triton"),
    "graph": (with_graph, "torch"),
    "expandable": (with_expandable_segments, "torch"),
    "triton": (with_triton, "triton"),
    "numba": (with_numba, "numba"),
}


def main() -> None:
    name = sys.argv[1]
    feature, package = FEATURES[name]
    if importlib.util.find_spec(package) is None:
        report(case=name, error=f"python3 has no package {package}")
        return
    if name == "expandable":
        os.environ["PYTORCH_CUDA_ALLOC_CONF"] = "expandable_segments:True"
    be_deterministic()
    torch.manual_seed(1)
    report(case=name, digest=digest(feature()))


if __name__ == "__main__":
    main()
