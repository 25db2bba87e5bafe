"""Operations whose results the host uses as counts, indices or flags. The stand-in's opaque mode must keep all of them in range."""

import torch
import torch.nn.functional as F


def run():
    x, labels = torch.randn(32, 10).cuda(), torch.randint(10, (32,)).cuda()
    for _ in range(3):  # later rounds get memory that is not new
        y = (x * 2).softmax(1)
        assert torch.isfinite(y).all() and not torch.isnan(y).any() and not torch.isinf(y).any()
        loss = y.mean()
        assert torch.isfinite(loss) and loss.isfinite().item() and not loss.isnan() and not (loss.isinf() | loss.isnan())
        assert 0 < float(loss) < 100 and 0 < loss.half().item() < 100 and 0 < loss.bfloat16().item() < 100
        assert labels.min() >= 0 and labels.max() < 10 and 0 <= labels.max().item() < 10 and ((labels >= 0) & (labels < 10)).all()
        assert 0 < (y.argmax(1) == labels).sum().item() <= 32 and 0 < (labels != -100).sum().item() <= 32
        assert all(0 <= i < 10 for i in y.argmax(1).tolist() + y.max(1).indices.tolist() + y.topk(3).indices.flatten().tolist())
        assert all(0 <= i < 10 for i in torch.multinomial(y, 1).flatten().tolist() + torch.distributions.Categorical(y).sample().tolist())
        assert all(0 <= i < 32 for i in torch.randperm(32, device="cuda").tolist() + torch.randint(32, (8,), device="cuda").tolist())
        assert all(0 <= i < 10 for i in y.argsort(1).flatten().tolist() + torch.cat([labels, labels]).tolist())
        assert 0 < len((y > 0.1).nonzero()) <= 320 and 0 < len(y.masked_select(y > 0.1)) <= 320 and 0 < len(y[labels > 3]) <= 32
        assert 0 < len(labels.unique()) <= 32 and 0 < len(labels.unique(return_inverse=True, return_counts=True)[2]) <= 32
        assert 0 < len(labels.unique_consecutive()) <= 32 and 0 < len(labels.bincount()) <= 10
        assert F.one_hot(labels).shape[1] <= 10 and len(x.repeat_interleave(labels, 0)) <= 320
        for sparse in False, True:
            table = torch.nn.Embedding(10, 8, sparse=sparse, max_norm=1.0).cuda()
            table(labels.repeat(100)).sum().backward()
            torch.optim.SGD(table.parameters()).step()
            assert table.weight.cpu().isfinite().all()
        halved = torch.nn.Sequential(*(torch.nn.Linear(64, 64) for _ in range(4))).cuda().half()
        assert all(p.cpu().isfinite().all() for p in halved.parameters())
        assert torch.nn.Linear(64, 64, device="cuda", dtype=torch.half).weight.cpu().isfinite().all()
    print("all in range")


if __name__ == "__main__":
    run()
