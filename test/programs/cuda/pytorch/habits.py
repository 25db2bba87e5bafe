"""What training scripts do besides their steps. Each scenario checks itself, and prints only what must be the same in every run.

Usage: habits.py SCENARIO...
"""

import io
import os
import signal
import sys
import time

import torch
from torch.utils.data import DataLoader, TensorDataset

import models
import readback

MIB = 1 << 20


def is_intact(tensor):
    """Copies are real even where kernels are not, so bytes must come back as they went."""
    return torch.equal(tensor.cuda().cpu(), tensor)


def train_from(**options):
    training = models.Training("mlp", "fp32")
    training.step()  # so that workers start after CUDA has
    data = TensorDataset(torch.randn(64, models.WIDTH), torch.randint(models.CLASSES, (64,)))
    loader = DataLoader(data, models.BATCH, shuffle=True, num_workers=2, pin_memory=True, **options)
    for _ in range(2):
        for inputs, targets in loader:
            assert inputs.is_pinned()
            loss = training.step(inputs.cuda(non_blocking=True), targets.cuda(non_blocking=True))
    return loss, training.digest()


def forked_workers():
    return train_from(multiprocessing_context="fork")


def persistent_workers():
    return train_from(multiprocessing_context="fork", persistent_workers=True)


def spawned_workers():
    return train_from(multiprocessing_context="spawn", persistent_workers=True)


def forked_child():
    """A child inherits tensors, events and pinned memory, frees some, is refused CUDA by PyTorch, and runs the handlers for the exit."""
    data = torch.randn(1000)
    kept, pinned = data.cuda(), data.pin_memory()
    sys.stdout.flush()
    child = os.fork()
    if child == 0:
        del kept
        try:
            torch.ones(1).cuda()
        except RuntimeError as error:
            sys.exit(0 if "Cannot re-initialize CUDA" in str(error) and torch.equal(pinned, data) else 1)
        sys.exit(2)
    return os.waitpid(child, 0)[1], torch.equal(kept.cpu(), data), is_intact(pinned)


def side_streams():
    training, side = models.Training("mlp", "bf16"), torch.cuda.Stream(priority=-1)
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    for _ in range(8):
        batch = [tensor.pin_memory() for tensor in models.vectors()]
        with torch.cuda.stream(side):
            inputs, targets = (tensor.cuda(non_blocking=True) for tensor in batch)
        torch.cuda.current_stream().wait_stream(side)
        inputs.record_stream(torch.cuda.current_stream())
        targets.record_stream(torch.cuda.current_stream())
        loss = training.step(inputs, targets)
        back = inputs.to("cpu", non_blocking=True)
        copied = torch.cuda.current_stream().record_event()
        while not copied.query():
            pass
        assert torch.equal(back, batch[0])
    end.record()
    end.synchronize()
    assert start.elapsed_time(end) > 0 and side.query()
    return loss, training.digest()


def save_and_load():
    training, file = models.Training("transformer", "fp16"), io.BytesIO()
    training.step()
    parts = training.model, training.optimiser, training.scaler
    torch.save([part.state_dict() for part in parts] + [torch.cuda.get_rng_state()], file)
    saved = training.digest()
    training.step()
    assert training.digest() != saved
    file.seek(0)
    *states, generator = torch.load(file)
    for part, state in zip(parts, states):
        part.load_state_dict(state)
    torch.cuda.set_rng_state(generator)
    assert training.digest() == saved
    return training.step(), training.digest()


def out_of_memory():
    """The device must have 512 MiB."""
    data = torch.randn(1000)
    kept = data.cuda()

    def allocate(mebibytes):
        return torch.empty(mebibytes * MIB, dtype=torch.uint8, device="cuda")

    for size in 200, 250, 300, 350:  # each fits only once the allocator has freed its cache
        allocate(size)
    held = allocate(300)
    for size in 300, 1 << 20:
        try:
            allocate(size)
            return "no error"
        except torch.OutOfMemoryError as error:
            assert "512.00 MiB" in str(error), error
    assert torch.cuda.mem_get_info()[0] < 212 * MIB
    del held
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    free, total = torch.cuda.mem_get_info()
    assert free > 400 * MIB, free
    allocate(400)
    return torch.cuda.get_allocator_backend(), total, torch.equal(kept.cpu(), data), (kept * 2).sum().isfinite().item()


def devices():
    before = torch.cuda.is_available(), torch.cuda.device_count()
    p = torch.cuda.get_device_properties(0)
    details = p.name, p.major, p.minor, p.total_memory, p.multi_processor_count, p.warp_size, p.L2_cache_size, str(p.uuid)
    return before, torch.cuda.device_count(), details, torch.cuda.is_bf16_supported(), torch.cuda.mem_get_info()[1], is_intact(torch.randn(9))


def counts_and_flags():
    readback.run()


def failed_assertion():
    """The stand-in must be told to fail the loss's kernel."""
    try:
        models.Training("mlp", "fp32").step()
    except torch.AcceleratorError as error:
        print(str(error).splitlines()[0])
    torch.ones(1).cuda()  # the error stays, and ends the program


def interrupted():
    training = models.Training("mlp", "fp32")
    training.step()
    try:
        print("training", flush=True)
        while True:
            training.step()
    except KeyboardInterrupt:
        torch.save(training.model.state_dict(), io.BytesIO())
        print("saved", flush=True)
        raise


def handlers():
    def table():
        with open("/proc/self/status") as status:
            return [line for line in status if line.startswith(("SigBlk", "SigIgn"))]

    before, calls = table(), []
    signal.signal(signal.SIGUSR1, lambda *_: calls.append(1))
    torch.ones(1).cuda()
    os.kill(os.getpid(), signal.SIGUSR1)
    while not calls:
        time.sleep(0.001)
    return table() == before


def other_libraries():
    """Each of these needs a library that Durans refuses. Training must go on afterwards."""
    x = torch.randn(8, 8).cuda()

    def all_reduce(backend):
        torch.distributed.init_process_group(backend, store=torch.distributed.HashStore(), rank=0, world_size=1)
        try:
            torch.distributed.all_reduce(x)
        finally:
            torch.distributed.destroy_process_group()

    sparse = torch.eye(8).to_sparse_csr().cuda()
    for attempt in (lambda: torch.linalg.qr(x), lambda: torch.fft.rfft(x), lambda: sparse @ x, lambda: all_reduce("nccl"), lambda: x.untyped_storage()._share_cuda_()):
        try:
            attempt()
            print("no error")
        except RuntimeError:
            pass
        try:
            x * 2  # PyTorch reports an error that it has not taken off the runtime at the next launch
        except RuntimeError:
            pass
    all_reduce("gloo")
    with torch.profiler.profile():
        return models.Training("mlp", "fp32").step() > 0


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(name, globals()[name](), flush=True)
