package cuda

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"durans/internal/api"
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/base/cudapath"
	"durans/internal/base/layout"
	"durans/internal/protocol/control"
)

// driverName is the name under which NVIDIA's driver is loaded.
const driverName = cudapath.Driver

// findDriver returns the path of the driver that a worker would load with env, or "".
func findDriver(env []string) string {
	for _, path := range librariesNamedAsDriver(env) {
		if !layout.IsOwnLibrary(path) {
			return path
		}
	}
	return ""
}

// librariesNamedAsDriver returns each file that has the driver's name, in the order of the search.
func librariesNamedAsDriver(env []string) []string {
	getenv := func(name string) string {
		value, _ := api.LookupEnv(env, name)
		return value
	}
	return cudapath.Search{Named: getenv(control.CUDALibsVariable), Getenv: getenv}.Drivers()
}

// avoidOwnLibrary keeps this worker from loading Durans's libcuda.so.1 as its driver, if the user has put that first in the search.
func avoidOwnLibrary() error {
	found := librariesNamedAsDriver(os.Environ())
	if len(found) == 0 || !layout.IsOwnLibrary(found[0]) {
		return nil
	}
	if driver := findDriver(os.Environ()); driver != "" {
		path, err := filepath.Abs(driver)
		return errors.Join(err, os.Setenv(control.CUDADriverVariable, path))
	}
	return &api.NoDeviceError{
		Inventory: inventory.Inventory{Status: int32(abi.CUDA_ERROR_NO_DEVICE)}.Encode(),
		Text:      fmt.Sprintf("no CUDA driver was found, since %s is Durans's own; install NVIDIA's driver, or name its folder with --cuda-libs", found[0]),
	}
}

// HasDriver implements api.Environment.
func (API) HasDriver(env []string) bool { return findDriver(env) != "" }

// VendorDrivers implements api.Environment. The driver is named even if it is not found, since a program's RPATH may lead to it.
func (API) VendorDrivers(env []string) api.VendorDrivers {
	return api.VendorDrivers{Libraries: []string{driverName}, Registry: findDriver(env)}
}

// CheckProgramSide implements api.API. A program needs nothing but Durans's own libraries.
func (API) CheckProgramSide(api.Linker) []api.Check { return nil }

// CheckDrivers implements api.API.
func (API) CheckDrivers(linker api.Linker) []api.Check {
	check := api.Check{Name: "driver", Verdict: api.Warning}
	path := findDriver(linker.Env)
	if path == "" {
		check.Detail = driverName + " was not found; install NVIDIA's driver, or name its folder with --cuda-libs"
	} else if _, err := linker.Resolve(path); err != nil {
		check.Detail = fmt.Sprintf("%v; install NVIDIA's driver again", err)
	} else {
		check.Verdict, check.Detail = api.OK, path
	}
	return []api.Check{check}
}
