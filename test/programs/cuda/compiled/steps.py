"""What the programs in this folder share. Each prints a digest after every step, and stops once so that a tester can act."""

import hashlib
import sys

STEPS = 12


def run(step):
    """Calls step, which returns a list of NumPy arrays, STEPS times."""
    for number in range(STEPS):
        digest = hashlib.sha256(b"".join(array.tobytes() for array in step()))
        print("step", number, digest.hexdigest()[:16], flush=True)
        if number == 3:
            print("pause", number, flush=True)
            sys.stdin.readline()


def to_host(*tensors):
    return [tensor.detach().cpu().numpy() for tensor in tensors]
