"""Trains with PyTorch's graphs: a whole step under torch.cuda.graph, and a layer from make_graphed_callables."""

import torch
import torch.nn.functional as F
from torch import nn

import steps

torch.manual_seed(1)
model = nn.Sequential(nn.Linear(64, 128), nn.GELU(), nn.Dropout(0.1), nn.LayerNorm(128), nn.Linear(128, 16)).cuda()
optimiser = torch.optim.Adam(model.parameters(), capturable=True)
inputs, targets = torch.randn(8, 64).cuda(), torch.randint(16, (8,)).cuda()


def train():
    loss = F.cross_entropy(model(inputs), targets)
    loss.backward()
    optimiser.step()
    return loss.detach()


side = torch.cuda.Stream()
side.wait_stream(torch.cuda.current_stream())
with torch.cuda.stream(side):
    train()
torch.cuda.current_stream().wait_stream(side)

optimiser.zero_grad()
graph = torch.cuda.CUDAGraph()
with torch.cuda.graph(graph):
    loss = train()

layer = torch.cuda.make_graphed_callables(nn.Sequential(nn.Linear(64, 64), nn.Tanh()).cuda(), (inputs.clone(),), num_warmup_iters=1)


def step():
    inputs.copy_(torch.randn(8, 64))
    for _ in range(8):
        graph.replay()
    layer(inputs).sum().backward()
    return steps.to_host(loss, model[0].weight, layer[0].weight.grad)


steps.run(step)
