"""What the PyTorch scripts of the GPU check share. Each prints its findings as JSON, one object to a line."""

import hashlib
import json
import os
from collections.abc import Iterable

import torch

DEVICE = torch.device("cuda")


def report(**fields: object) -> None:
    print(json.dumps(fields), flush=True)


def digest(tensors: Iterable[torch.Tensor]) -> str:
    """Hashes the tensors' bits on the host."""
    state = hashlib.sha256()
    for tensor in tensors:
        data = bytearray(tensor.numel() * tensor.element_size())
        torch.frombuffer(data, dtype=tensor.dtype).copy_(tensor.detach().flatten())
        state.update(data)
    return state.hexdigest()[:32]


def be_deterministic() -> None:
    """Makes PyTorch's documented settings for results that repeat. It must come before the first use of CUDA."""
    os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
    torch.use_deterministic_algorithms(True)
    torch.backends.cudnn.benchmark = False
