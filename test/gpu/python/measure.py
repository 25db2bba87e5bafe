"""Measurements other than a training step's time.

    measure.py versions
    measure.py rates MIB                launches, and copies of MIB
    measure.py checkpoints MIB EVENTS   under `durans run --checkpoint DURATION --events EVENTS`
    measure.py peer MIB                 NVIDIA's own checkpoint of a native process
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from common import DEVICE, report

MIB = 1 << 20
CUDA_ERROR_NOT_SUPPORTED = 801


def versions() -> None:
    if not torch.cuda.is_available():
        report(absent=f"PyTorch {torch.__version__} finds no CUDA device")
        return
    packages = Path(torch.__file__).parent.parent
    report(
        torch=torch.__version__, cuda=torch.version.cuda, cudnn=torch.backends.cudnn.version(), device=torch.cuda.get_device_name(),
        libraries=str(packages) if (packages / "nvidia").is_dir() else sys.prefix,
    )


def seconds_each(count: int, action: Callable[[], object]) -> float:
    action()
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(count):
        action()
    torch.cuda.synchronize()
    return (time.perf_counter() - start) / count


def rates(mib: int) -> None:
    one = torch.zeros(1, device=DEVICE)
    square = torch.zeros(64, 64, device=DEVICE)
    count = 40 * mib
    found = {
        "launches_per_second": 1 / seconds_each(count, lambda: one.add_(1)),
        "gemms_per_second": 1 / seconds_each(count, lambda: square @ square),
        "launches_with_a_read_per_second": 1 / seconds_each(count // 10, lambda: one.add_(1).item()),
    }
    on_device = torch.empty(mib * MIB // 4, dtype=torch.int32, device=DEVICE)
    pageable = torch.randint(1 << 30, on_device.shape, dtype=torch.int32)
    for name, on_host in (("pageable", pageable), ("pinned", pageable.pin_memory())):
        found[f"{name}_upload_mib_per_second"] = mib / seconds_each(4, lambda source=on_host: on_device.copy_(source))
        found[f"{name}_download_mib_per_second"] = mib / seconds_each(4, lambda target=on_host: target.copy_(on_device))
    report(**found)


def random_memory(mib: int) -> list[Tensor]:
    """Allocates memory that neither compresses nor repeats. It ends the process if the device has too little."""
    if torch.cuda.mem_get_info()[0] < mib * MIB * 1.2:
        report(absent=f"the device does not have {mib} MiB free, and a fifth more")
        sys.exit()
    part = min(mib, 1024)
    return [torch.empty(part * MIB // 8, dtype=torch.int64, device=DEVICE).random_() for _ in range(mib // part)]


def checksum(memory: list[Tensor]) -> list[int]:
    return [int(part.sum()) for part in memory]


class Events:
    """Follows the events of the run that this process is part of."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.counter = torch.zeros(1, device=DEVICE)

    def named(self, name: str) -> list[dict[str, Any]]:
        lines = self.path.read_text().split("\n")[:-1]  # the last one may be incomplete
        return [event for event in map(json.loads, lines) if event["event"] == name]

    def work_until(self, name: str, count: int) -> list[dict[str, Any]]:
        while len(self.named(name)) < count:
            self.counter.add_(1).item()
            time.sleep(0.05)
        return self.named(name)

    def next_checkpoints(self, count: int) -> list[dict[str, Any]]:
        before = len(self.named("checkpoint"))
        return self.work_until("checkpoint", before + count)[before:]

    def lose_worker(self) -> dict[str, Any]:
        before = len(self.named("recovered"))
        os.kill([event["pid"] for event in self.named("worker_started") if not event["spare"]][-1], signal.SIGKILL)
        return self.work_until("recovered", before + 1)[-1]


def checkpoints(mib: int, events_path: str) -> None:
    events = Events(events_path)
    memory = random_memory(mib)
    expected = checksum(memory)
    # The first checkpoint to end may have begun before the memory was filled, and then the second has the rest.
    events.next_checkpoints(2)
    report(dirty_checkpoint=max(events.named("checkpoint"), key=lambda event: event["bytes"]))
    report(clean_checkpoint=events.next_checkpoints(1)[0])
    report(clean_restore=events.lose_worker())
    intact = checksum(memory) == expected
    for part in memory:
        part.random_()
    expected = checksum(memory)
    report(dirty_restore=events.lose_worker())
    report(intact=intact and checksum(memory) == expected)


def hold(mib: int) -> None:
    """Is the process that `peer` saves and restores."""
    memory = random_memory(mib)
    expected = checksum(memory)
    print("ready", flush=True)
    sys.stdin.readline()
    report(intact=checksum(memory) == expected)


def peer(mib: int) -> None:
    driver = ctypes.CDLL("libcuda.so.1")
    if not hasattr(driver, "cuCheckpointProcessLock"):
        report(absent="the driver has no cuCheckpointProcessLock")
        return
    driver.cuInit(0)
    with subprocess.Popen([sys.executable, __file__, "hold", str(mib)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout is not None
        first_line = child.stdout.readline()
        if first_line != "ready\n":
            print(first_line, end="")
            return
        for stage in ("Lock", "Checkpoint", "Restore", "Unlock"):
            start = time.perf_counter()
            status = getattr(driver, "cuCheckpointProcess" + stage)(child.pid, None)
            if status != 0:
                child.kill()
                report(**{"absent" if status == CUDA_ERROR_NOT_SUPPORTED else "error": f"cuCheckpointProcess{stage} returned {status}"})
                return
            report(**{stage.lower() + "_seconds": time.perf_counter() - start})
        print(child.communicate("\n")[0], end="")


def main() -> None:
    mode, arguments = sys.argv[1], sys.argv[2:]
    if mode == "versions":
        versions()
    elif mode == "checkpoints":
        checkpoints(int(arguments[0]), arguments[1])
    else:
        {"rates": rates, "peer": peer, "hold": hold}[mode](int(arguments[0]))


if __name__ == "__main__":
    main()
