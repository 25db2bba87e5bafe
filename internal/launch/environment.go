package launch

import (
	"slices"
	"strings"

	"durans/internal/control"
)

// savedPrefix goes before the name of a loader's variable to keep the user's value during a run.
const savedPrefix = "DURANS_PRIVATE_SAVED_"

// steersLoader reports whether OpenCL loaders read the variable to find drivers.
func steersLoader(name string) bool {
	return name == "OCL_ICD_VENDORS" || name == "OCL_ICD_FILENAMES" || name == "OPENCL_VENDOR_PATH"
}

// UserEnvironment returns env as it was outside any enclosing `durans run`,
// so that a worker loads the real drivers and not Durans itself.
func UserEnvironment(env []string) []string {
	if !slices.ContainsFunc(env, func(entry string) bool { return strings.HasPrefix(entry, control.SocketVariable+"=") }) {
		return env
	}
	var user []string
	for _, entry := range env {
		name, _, _ := strings.Cut(entry, "=")
		if !steersLoader(name) && name != control.SocketVariable && name != control.InventoryVariable {
			user = append(user, strings.TrimPrefix(entry, savedPrefix))
		}
	}
	return user
}

// programEnvironment returns the user's environment, changed so that a loader finds Durans and no other driver.
func programEnvironment(user []string, f folder, socket string) []string {
	env := slices.Clone(user)
	for i, entry := range env {
		if name, _, _ := strings.Cut(entry, "="); steersLoader(name) {
			env[i] = savedPrefix + entry
		}
	}
	return append(env,
		// Some loaders join this and a file's name with nothing between.
		"OCL_ICD_VENDORS="+f.vendors()+"/",
		"OPENCL_VENDOR_PATH="+f.vendors()+"/",
		control.SocketVariable+"="+socket,
		control.InventoryVariable+"="+f.inventory(),
	)
}
