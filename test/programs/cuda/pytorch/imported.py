"""Prints the seconds and the processor's seconds that importing PyTorch takes, the process's KiB, and whether Durans's Go core is loaded."""

import time

start = time.perf_counter()
import torch  # noqa: E402, F401

seconds, processor = time.perf_counter() - start, time.process_time()
with open("/proc/self/status") as status, open("/proc/self/maps") as maps:
    resident = next(line.split()[1] for line in status if line.startswith("VmHWM"))
    print(seconds, processor, resident, str("libdurans-core" in maps.read()).lower())
