"""Trains a small transformer on batches of varying size, with 16 MiB of frozen weights, and evaluates it now and then.

The device keeps a copy of each loss, and the script fails if those are not the losses that it has read.
"""

import torch
import torch.nn.functional as F
from torch import nn

STEPS, WIDTH, WORDS, LENGTH = 60, 64, 16, 16

torch.manual_seed(1)
frozen = nn.Embedding.from_pretrained(torch.randn(1 << 16, WIDTH)).cuda()
model = nn.Sequential(nn.TransformerEncoderLayer(WIDTH, 4, 128, batch_first=True), nn.Linear(WIDTH, WORDS)).cuda()
optimizer = torch.optim.AdamW(model.parameters())
seen, kept = [], torch.zeros(STEPS, device="cuda")
for step in range(STEPS):
    words = torch.randint(WORDS, (6 + step % 3, LENGTH)).cuda()
    optimizer.zero_grad()
    loss = F.cross_entropy(model(frozen(words)).flatten(0, 1), words.flatten())
    loss.backward()
    optimizer.step()
    kept[step] = loss.detach()
    seen.append(loss.view(torch.int32).item())
    if step % 20 == 19:
        with torch.no_grad():
            (model(frozen(words)).argmax(2) == words).sum().item()
assert kept.view(torch.int32).tolist() == seen, "the device disagrees with the losses that were read"
print("loss", seen[-1])
