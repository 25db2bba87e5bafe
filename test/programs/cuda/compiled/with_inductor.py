"""Trains a small model through torch.compile, whose kernels are compiled in subprocesses and started by inductor's static launcher.

COMPILE_MODE may name one of its modes, such as reduce-overhead, which captures graphs.
"""

import os

import steps
import torch
from torch import nn


def main():
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(32, 64), nn.LayerNorm(64), nn.GELU(), nn.Dropout(0.1), nn.Linear(64, 8)).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    loss_of = torch.compile(lambda x, wanted: (model(x) - wanted).square().mean(), mode=os.environ.get("COMPILE_MODE"))

    def step():
        optimizer.zero_grad()
        loss = loss_of(torch.randn(16, 32).cuda(), torch.randn(16, 8).cuda())
        loss.backward()
        optimizer.step()
        return steps.to_host(loss, *model.parameters())

    steps.run(step)


if __name__ == "__main__":
    main()
