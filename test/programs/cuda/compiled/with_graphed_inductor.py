"""Trains with torch.compile's reduce-overhead mode, which captures graphs."""

import torch
from torch import nn
from torch._dynamo.utils import counters

import steps

torch.manual_seed(1)
model = nn.Sequential(nn.Linear(64, 64), nn.GELU()).cuda()
optimiser = torch.optim.SGD(model.parameters(), 0.1)
loss_of = torch.compile(lambda x: model(x).square().mean(), mode="reduce-overhead")


def step():
    for _ in range(3):
        optimiser.zero_grad()
        loss = loss_of(torch.randn(8, 64).cuda())
        loss.backward()
        optimiser.step()
    assert not counters["inductor"]["cudagraph_skips"]
    return steps.to_host(loss, model[0].weight)


steps.run(step)
