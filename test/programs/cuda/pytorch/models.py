"""Trains small stock models, and prints each one's last loss and a digest of its weights. Each waits for a line of input twice.

Usage: models.py STEPS MODEL-PRECISION...    for example: models.py 3 mlp-fp32 cnn-bf16
"""

import hashlib
import math
import sys

import torch
import torch.nn.functional as F
from torch import nn

WIDTH, CLASSES, LENGTH, BATCH = 64, 16, 16, 8
PRECISIONS = {"fp32": torch.float32, "fp16": torch.float16, "bf16": torch.bfloat16}


def vectors():
    return torch.randn(BATCH, WIDTH), torch.randint(CLASSES, (BATCH,))


def images():
    return torch.randn(BATCH, 3, 16, 16), torch.randint(CLASSES, (BATCH,))


def masks():
    return torch.randn(BATCH, 3, 16, 16), torch.randint(CLASSES, (BATCH, 16, 16))


def tokens(batch=BATCH):
    return torch.randint(CLASSES, (batch, LENGTH)), torch.randint(CLASSES, (batch, LENGTH))


def mlp():
    return nn.Sequential(nn.Linear(WIDTH, 128), nn.ReLU(), nn.Dropout(0.1), nn.Linear(128, CLASSES))


def cnn():
    return nn.Sequential(
        nn.Conv2d(3, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU(), nn.MaxPool2d(2),
        nn.Conv2d(8, 16, 3, padding=1), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(16, CLASSES),
    )  # fmt: skip


class Transformer(nn.Module):
    def __init__(self, layers=2):
        super().__init__()
        self.embedding = nn.Embedding(CLASSES, WIDTH)
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(WIDTH, 4, 128, batch_first=True), layers)
        self.head = nn.Linear(WIDTH, CLASSES)

    def forward(self, x):
        return self.head(self.encoder(self.embedding(x))).transpose(1, 2)


class Residual(nn.Module):
    def __init__(self, inputs, outputs, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(inplace=True),
            nn.Conv2d(outputs, outputs, 3, 1, 1, groups=outputs, bias=False), nn.BatchNorm2d(outputs),
        )  # fmt: skip
        self.shortcut = nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x):
        return F.relu(self.body(x) + self.shortcut(x))


def resnet():
    layers = Residual(3, 8, 1), Residual(8, 16, 2), nn.AvgPool2d(2), nn.Flatten(), nn.Linear(256, CLASSES)
    return nn.Sequential(*layers).to(memory_format=torch.channels_last)


class LSTM(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding, self.head = nn.Embedding(CLASSES, WIDTH, padding_idx=0), nn.Linear(WIDTH, CLASSES)
        self.lstm = nn.LSTM(WIDTH, WIDTH, 2, batch_first=True, dropout=0.1)

    def forward(self, x):
        return self.head(self.lstm(self.embedding(x))[0]).transpose(1, 2)


class Block(nn.Module):
    def __init__(self, causal):
        super().__init__()
        self.causal = causal
        self.norm, self.inputs, self.output = nn.RMSNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 128), nn.GELU(), nn.Linear(128, WIDTH))

    def forward(self, x):
        q, k, v = (part.unflatten(2, (2, -1)).transpose(1, 2) for part in self.inputs(self.norm(x)).chunk(3, dim=2))
        x = x + self.output(F.scaled_dot_product_attention(q, k, v, is_causal=self.causal).transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class GPT(nn.Module):
    def __init__(self):
        super().__init__()
        self.words, self.places = nn.Embedding(CLASSES, WIDTH), nn.Embedding(LENGTH, WIDTH)
        self.blocks = nn.Sequential(Block(True), Block(True))

    def forward(self, x):
        x = self.blocks(self.words(x) + self.places(torch.arange(LENGTH, device=x.device)))
        return F.linear(x, self.words.weight).transpose(1, 2)


class ViT(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches, self.block, self.head = nn.Conv2d(3, WIDTH, 4, 4), Block(False), nn.Linear(WIDTH, CLASSES)
        self.token = nn.Parameter(torch.randn(1, 1, WIDTH))

    def forward(self, x):
        x = self.patches(x).flatten(2).transpose(1, 2)
        return self.head(self.block(torch.cat([self.token.expand(len(x), -1, -1), x], dim=1))[:, 0])


class UNet(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv2d(3, 8, 3, padding=1), nn.GroupNorm(2, 8), nn.SiLU())
        self.inner = nn.Sequential(nn.MaxPool2d(4), nn.ConvTranspose2d(8, 8, 2, 2), nn.Upsample(scale_factor=2, mode="bilinear"))
        self.last = nn.Conv2d(16, CLASSES, 1)

    def forward(self, x):
        x = self.first(x)
        return self.last(torch.cat([x, self.inner(x)], dim=1))


# Each model has its batches, its optimiser, and the norm to which its gradients are clipped.
MODELS = {
    "mlp": (mlp, vectors, lambda p: torch.optim.SGD(p, 0.1, momentum=0.9), None),
    "cnn": (cnn, images, torch.optim.Adam, None),
    "transformer": (Transformer, tokens, torch.optim.AdamW, 1.0),
    "resnet": (resnet, images, lambda p: torch.optim.SGD(p, 0.1, momentum=0.9, nesterov=True, weight_decay=1e-4, fused=True), None),
    "lstm": (LSTM, tokens, lambda p: torch.optim.Adam(p, foreach=False), 1.0),
    # An embedding's gradient sorts the indices if there are more than 3,072.
    "gpt": (GPT, lambda: tokens(200), lambda p: torch.optim.AdamW(p, fused=True), 1.0),
    "vit": (ViT, images, torch.optim.RMSprop, None),
    "unet": (UNet, masks, lambda p: torch.optim.Adam(p, amsgrad=True, fused=True), None),
}


class Training:
    def __init__(self, name, precision):
        torch.manual_seed(1)
        make, self.batch, optimiser, self.clip = MODELS[name]
        self.model, self.dtype = make().cuda(), PRECISIONS[precision]
        self.optimiser = optimiser(self.model.parameters())
        self.scaler = torch.amp.GradScaler(enabled=precision == "fp16")

    def step(self, inputs=None, targets=None):
        if inputs is None:
            inputs, targets = (tensor.cuda() for tensor in self.batch())
        self.optimiser.zero_grad()
        with torch.autocast("cuda", self.dtype, enabled=self.dtype != torch.float32):
            loss = F.cross_entropy(self.model(inputs), targets)
        self.scaler.scale(loss).backward()
        if self.clip:
            self.scaler.unscale_(self.optimiser)
            nn.utils.clip_grad_norm_(self.model.parameters(), self.clip, error_if_nonfinite=not self.scaler.is_enabled())
        self.scaler.step(self.optimiser)
        self.scaler.update()
        value = loss.item()
        assert math.isfinite(value), value
        return value

    def digest(self):
        weights = torch.cat([p.detach().cpu().flatten() for p in self.model.parameters()])
        assert weights.isfinite().all()
        return hashlib.sha256(weights.numpy().tobytes()).hexdigest()[:16]


def pause(line):
    print(line, flush=True)
    sys.stdin.readline()


if __name__ == "__main__":
    for run in sys.argv[2:]:
        training = Training(*run.split("-"))
        first = training.digest()
        losses = [training.step()]
        pause(f"{run} has begun")
        losses += [training.step() for _ in range(int(sys.argv[1]) - 1)]
        assert training.digest() != first, "no step has changed the weights"
        print(run, "loss", losses[-1], "weights", training.digest())
        pause(f"{run} has ended")
