"""Takes some steps of a transformer. Each uploads a pinned batch, and reads its loss."""

import sys

import models

training = models.Training("transformer", "bf16")
training.clip = None
for _ in range(int(sys.argv[1])):
    training.step(*(tensor.pin_memory().cuda(non_blocking=True) for tensor in training.batch()))
