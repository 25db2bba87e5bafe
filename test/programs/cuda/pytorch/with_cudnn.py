"""Each of PyTorch's uses of cuDNN, forwards and backwards. It prints a digest of each one's results, which on the opaque stand-in
shows only that every call has run once, in order and with the same arguments."""

import hashlib
import sys

import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.attention import SDPBackend, sdpa_kernel


def random(*shape, dtype=torch.float):
    return torch.randn(shape).to(dtype).cuda().requires_grad_()


def differentiate(y, *inputs):
    return [y, *torch.autograd.grad(y, inputs, random(*y.shape, dtype=y.dtype))]


def layer(module, *shape, dtype=torch.float, channels_last=False):
    module, x = module.to(dtype).cuda(), random(*shape, dtype=dtype)
    if channels_last:
        module, x = module.to(memory_format=torch.channels_last), x.to(memory_format=torch.channels_last)
    y = module(x)
    return differentiate(y[0] if isinstance(y, tuple) else y, x, *module.parameters())


def convolutions():
    yield layer(nn.Conv1d(4, 8, 3), 2, 4, 16)
    yield layer(nn.Conv2d(4, 8, 3, stride=2, padding=1), 2, 4, 8, 8)
    yield layer(nn.Conv2d(8, 8, 3, dilation=2, groups=2), 2, 8, 8, 8, dtype=torch.half, channels_last=True)
    yield layer(nn.Conv2d(4, 4, 1), 2, 4, 8, 8, dtype=torch.double)
    yield layer(nn.Conv3d(4, 8, 3), 2, 4, 6, 6, 6, dtype=torch.bfloat16)
    yield layer(nn.ConvTranspose2d(8, 4, 3, stride=2, output_padding=1), 2, 8, 4, 4)
    x, w, bias = random(2, 4, 8, 8), random(4, 4, 1, 1), random(4)
    with torch.no_grad():
        yield [torch.cudnn_convolution_relu(x, w, bias, (1, 1), (0, 0), (1, 1), 1)]
        yield [torch.cudnn_convolution_add_relu(x, w, x, 0.5, bias, (1, 1), (0, 0), (1, 1), 1)]
    with torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False):
        yield layer(nn.Conv2d(4, 8, 5), 2, 4, 8, 8)


def batch_norms():
    yield layer(nn.BatchNorm1d(4), 3, 4, 8)
    yield layer(nn.BatchNorm2d(4, momentum=None), 2, 4, 8, 8)
    yield layer(nn.BatchNorm2d(8), 2, 8, 8, 8, channels_last=True)
    yield layer(nn.BatchNorm3d(4).eval(), 2, 4, 4, 4, 4, dtype=torch.double)


def recurrent_networks():
    yield layer(nn.LSTM(8, 16, num_layers=2, dropout=0.25, bidirectional=True), 5, 3, 8)
    yield layer(nn.LSTM(8, 16, proj_size=4, batch_first=True), 3, 5, 8, dtype=torch.half)
    yield layer(nn.GRU(8, 16, bias=False), 5, 3, 8)
    yield layer(nn.RNN(8, 16, nonlinearity="relu"), 5, 3, 8)
    x = random(5, 3, 8)
    yield differentiate(nn.LSTM(8, 16).cuda()(nn.utils.rnn.pack_padded_sequence(x, [5, 3, 2]))[0].data, x)


def losses():
    x, labels = random(12, 3, 5), torch.tensor([1, 2, 3, 4, 1, 3], dtype=torch.int32)
    yield differentiate(F.ctc_loss(x, labels, [12, 12, 12], [2, 3, 1], reduction="sum"), x)
    lengths = [torch.tensor(values, dtype=torch.int32).cuda() for values in ([12, 12, 12], [2, 3, 1])]
    yield torch._cudnn_ctc_loss(x, labels.cuda(), *lengths, 0, True, False)


def spatial_transformers():
    x, theta = random(2, 3, 8, 8), random(2, 2, 3)
    grid = torch.cudnn_affine_grid_generator(theta, 2, 3, 8, 8)
    yield differentiate(F.grid_sample(x, grid, align_corners=True), x, theta)


def attention():
    for options in {}, {"is_causal": True, "dropout_p": 0.1}, {"attn_mask": random(2, 4, 64, 64, dtype=torch.bfloat16).detach(), "scale": 0.3}:
        q, k, v = (random(2, 4, 64, 64, dtype=torch.bfloat16) for _ in range(3))
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            yield differentiate(F.scaled_dot_product_attention(q, k, v, **options), q, k, v)


def captured():
    network, x = nn.Sequential(nn.Conv2d(4, 8, 3), nn.BatchNorm2d(8)).cuda(), random(2, 4, 8, 8)
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        network(x)
        with torch.cuda.graph(graph):
            y = network(x)
    for _ in range(3):
        graph.replay()
        yield [y]


def benchmarked():
    """The engine that is fastest differs from run to run, and so does the digest."""
    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        yield layer(nn.Conv2d(4, 8, 2), 2, 4, 8, 8)


def first_bytes(tensor):
    """Opaque mode writes only the first word of an output, and the rest is whatever the memory held."""
    return tensor.detach().cpu().flatten()[:1].view(torch.uint8).numpy().tobytes()


torch.manual_seed(1)
for name in sys.argv[1:]:
    for i, results in enumerate(globals()[name]()):
        print(name, i, hashlib.sha256(b"".join(map(first_bytes, results))).hexdigest()[:16], flush=True)
