"""Trains a model once for each setting of CUDA_SIM_DROP, without Durans. Each run is a child, so PyTorch is imported only once.

Usage: dropped.py MODEL-PRECISION SETTING...
"""

import os
import sys

import torch._dynamo  # noqa: F401 (an optimiser would import it in every child)

import models

name, precision = sys.argv[1].split("-")
make, *others = models.MODELS[name]


def with_no_zeros():
    """Losing an upload of zeros to new memory would rightly change nothing."""
    model = make()
    for weights in model.parameters():
        weights.data += 1
    return model


models.MODELS[name] = with_no_zeros, *others
for setting in sys.argv[2:]:
    child = os.fork()
    if child == 0:
        os.environ["CUDA_SIM_DROP"] = setting
        training = models.Training(name, precision)
        print([training.step() for _ in range(2)][-1], training.digest(), flush=True)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0, setting
