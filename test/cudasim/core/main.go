// Core is built as libcudasim-core.so, the part of the stand-in that is written in Go. The stand-in's libcuda.so.1 loads it in cuInit.
package main

import (
	_ "durans/test/cudasim/blas"
	_ "durans/test/cudasim/cudnn"
	_ "durans/test/cudasim/driver"
)

func main() {}
