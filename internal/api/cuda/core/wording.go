package core

import (
	"bytes"
	"os"
)

// This file has the words that the engine's messages take from the program's framework.

const pyTorchAdvice = "call torch.use_deterministic_algorithms(True) and set torch.backends.cudnn.deterministic = True, or read tensors " +
	"less often (.item(), .cpu() and printing the loss are reads, and GradScaler.step makes one unless the optimizer has fused=True)"

// repeatAdvice returns how this program can pay less for kernels that do not repeat, or nothing if its framework is not known.
func repeatAdvice() string {
	maps, _ := os.ReadFile("/proc/self/maps") // the general advice will do
	if bytes.Contains(maps, []byte("/libtorch_cuda.so")) {
		return pyTorchAdvice
	}
	return ""
}
