"""Trains a small head on 64 MiB of frozen layers, each of one MiB. It waits for a line of input once it is warm."""

import torch
from torch import nn

import models

torch.manual_seed(1)
body = nn.Sequential(*(nn.Linear(512, 512) for _ in range(64))).requires_grad_(False)
model = nn.Sequential(nn.Linear(8, 512), body, nn.Linear(512, 8)).cuda()
optimiser = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad])
for step in range(40):
    if step == 20:
        models.pause("warm")
    optimiser.zero_grad()
    loss = model(torch.randn(2, 8).cuda()).square().mean()
    loss.backward()
    optimiser.step()
    print(loss.item())
