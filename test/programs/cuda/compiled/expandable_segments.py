"""Grows, empties and exhausts the caching allocator on several streams. Run it with PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True."""

import steps
import torch

MIB = 1 << 20

torch.manual_seed(0)
kept = torch.rand(1024).cuda()
streams = [torch.cuda.Stream() for _ in range(6)]


def step():
    streams.append(streams.pop(0))
    streams[0].wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(streams[0]):
        # The tensors end inside mappings, and the copies between them span several.
        sent = torch.arange(3 * MIB, dtype=torch.int32)
        first = sent.cuda()
        second = first.clone()
        kept.mul_(0.5)
        assert torch.equal(second.cpu(), sent)
        try:
            torch.empty(torch.cuda.mem_get_info()[1] - 16 * MIB, dtype=torch.uint8, device="cuda")
            raise AssertionError("the device has more memory than it says")
        except torch.OutOfMemoryError:
            pass
    torch.cuda.synchronize()
    del first, second
    torch.cuda.empty_cache()
    assert all(segment["is_expandable"] for segment in torch.cuda.memory_snapshot())
    for _ in range(8):
        kept.mul_(0.5)
    return steps.to_host(kept)


steps.run(step)
