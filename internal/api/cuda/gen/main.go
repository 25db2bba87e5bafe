// Gen derives from package table all the code that follows from it: our C header, the Go types and constants, the exports of the
// libraries and of the stand-in, the worker's bindings, and the list of calls in the docs.
package main

//go:generate go run . ../../../..

import (
	"durans/internal/api/codegen"
	"durans/internal/api/cuda/table"
)

// printer is where one output is written.
type printer = codegen.Printer

// libraries is the whole table.
type libraries struct {
	driver, runtime *table.Library
	maths           map[string]*table.Library
}

var outputs = map[string]func(*printer, libraries){
	"internal/api/cuda/include/driver_gen.h":  printDriverHeader,
	"internal/api/cuda/include/errors_gen.h":  printErrors,
	"internal/api/cuda/abi/abi_gen.go":        printABI,
	"internal/api/cuda/native/calls_gen.go":   printNative,
	"internal/api/cuda/front/local_gen.h":     printLocalPrototypes,
	"internal/api/cuda/front/exports_gen.c":   printFrontExports,
	"internal/api/cuda/core/dispatch_gen.go":  printCoreDispatch,
	"internal/api/cuda/include/runtime_gen.h": printRuntimeHeader,
	"internal/api/cuda/runtime/calls_gen.h":   printRuntimeInternals,
	"internal/api/cuda/runtime/exports_gen.c": printRuntimeExports,
	"docs/reference/cuda-calls.md":            printDocs,
	"test/cudasim/front/local_gen.h":          printStandInPrototypes,
	"test/cudasim/front/exports_gen.c":        printStandInExports,
	"test/cudasim/driver/dispatch_gen.go":     printStandInDispatch,
}

const generator = "internal/api/cuda/gen"

func loadLibraries() (l libraries, err error) {
	if l.driver, err = table.Load("driver"); err != nil {
		return l, err
	}
	if l.runtime, err = table.Load("runtime"); err != nil {
		return l, err
	}
	l.maths, err = loadMaths()
	return l, err
}

func main() { codegen.Main(generator, outputs, loadLibraries) }
