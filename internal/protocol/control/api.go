package control

// The IDs of the APIs, as in --api. A front names its API in List, and a worker is started with its API as its argument.
const (
	OpenCL = "opencl"
	CUDA   = "cuda"
)

// CUDALibsVariable, in a worker's environment, is the absolute path that --cuda-libs has named.
const CUDALibsVariable = "DURANS_PRIVATE_CUDA_LIBS"

// CUDADriverVariable is set by a worker for itself. It is the path of the driver, if the dynamic linker would find Durans's own first.
const CUDADriverVariable = "DURANS_PRIVATE_CUDA_DRIVER"

// UsesServersVariable is set for a program that starts with devices on other machines. CUDA's audit library then keeps this machine's NVML from PyTorch.
const UsesServersVariable = "DURANS_PRIVATE_USES_SERVERS"
