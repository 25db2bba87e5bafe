"""Trains models on made-up data with stock PyTorch, and reports the bits of each loss and a digest of the weights.

    train.py [--deterministic] [--small] [--steps N] [--warm-up N] MODEL-PRECISION...
"""

import argparse
import statistics
import struct
import time
import traceback
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from common import DEVICE, be_deterministic, digest, report

PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}
BATCHES = 4


class Block(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention = nn.LayerNorm(width)
        self.projections = nn.Linear(width, 3 * width)
        self.after_attention = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width), nn.Dropout(0.1))

    def forward(self, x: Tensor) -> Tensor:
        batch, length, width = x.shape
        query, key, value = self.projections(self.before_attention(x)).view(batch, length, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.after_attention(attended.transpose(1, 2).reshape(batch, length, width))
        return x + self.feed_forward(x)


class LanguageModel(nn.Module):
    def __init__(self, words: int, length: int, width: int, layers: int) -> None:
        super().__init__()
        self.words = nn.Embedding(words, width)
        self.places = nn.Parameter(torch.zeros(length, width))
        self.blocks = nn.Sequential(*(Block(width, width // 64) for _ in range(layers)), nn.LayerNorm(width))
        nn.init.normal_(self.words.weight, std=0.02)

    def forward(self, tokens: Tensor) -> Tensor:
        return functional.linear(self.blocks(self.words(tokens) + self.places), self.words.weight).flatten(0, 1)


@dataclass
class Task:
    model: nn.Module
    batches: list[tuple[Tensor, Tensor]]


def classify(model: nn.Module, *shape: int) -> Task:
    return Task(model, [(torch.randn(shape), torch.randint(10, shape[:1])) for _ in range(BATCHES)])


def predict_words(batch: int, words: int, length: int, width: int, layers: int) -> Task:
    texts = torch.randint(words, (BATCHES, batch, length + 1))
    return Task(LanguageModel(words, length, width, layers), [(text[:, :-1].contiguous(), text[:, 1:].flatten()) for text in texts])


def convolution(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2))


def make_task(name: str, small: bool) -> Task:
    batch, width = (8, 64) if small else (128, 1024)
    if name == "mlp":
        return classify(nn.Sequential(nn.Linear(784, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 10)), batch, 784)
    if name == "cnn":
        return classify(nn.Sequential(convolution(3, 32), convolution(32, 64), nn.Flatten(), nn.Linear(64 * 8 * 8, 10)), batch, 3, 32, 32)
    if name in ("transformer", "gpt2") and small:
        return predict_words(batch=2, words=128, length=64, width=64, layers=1)
    if name == "transformer":
        return predict_words(batch=16, words=4096, length=128, width=256, layers=4)
    if name == "gpt2":  # 124 million weights
        return predict_words(batch=8, words=50304, length=1024, width=768, layers=12)
    raise ValueError(f"there is no model {name!r}; use mlp, cnn, transformer or gpt2")


def train(case: str, small: bool, warm_up: int, steps: int) -> None:
    name, _, precision = case.partition("-")
    dtype = PRECISIONS[precision]
    torch.manual_seed(1)
    task = make_task(name, small)
    model = task.model.to(DEVICE)
    batches = [(inputs.pin_memory(), targets.pin_memory()) for inputs, targets in task.batches]
    optimizer = torch.optim.AdamW(model.parameters(), lr=3e-4)
    scaler = torch.amp.GradScaler("cuda", enabled=dtype == torch.float16)
    losses: list[str] = []
    times: list[float] = []
    for step in range(warm_up + steps):
        start = time.perf_counter()
        inputs, targets = (tensor.to(DEVICE, non_blocking=True) for tensor in batches[step % BATCHES])
        with torch.autocast("cuda", dtype=dtype, enabled=dtype != torch.float32):
            loss = functional.cross_entropy(model(inputs), targets)
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        losses.append(struct.pack(">f", loss.item()).hex())
        times.append(time.perf_counter() - start)
    report(
        case=case, losses=losses, digest=digest(model.state_dict().values()), warm_up_seconds=sum(times[:warm_up]),
        mean_step_seconds=statistics.mean(times[warm_up:]), median_step_seconds=statistics.median(times[warm_up:]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deterministic", action="store_true")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--warm-up", type=int, default=1)
    parser.add_argument("--steps", type=int, default=7)
    parser.add_argument("cases", nargs="+")
    options = parser.parse_args()
    if options.deterministic:
        be_deterministic()
    for case in options.cases:
        try:
            train(case, options.small, options.warm_up, options.steps)
        except RuntimeError as error:  # the other cases may still work
            traceback.print_exc()
            report(case=case, error=str(error).strip().partition("\n")[0])


if __name__ == "__main__":
    main()
