package clang

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"durans/internal/opencl/abi"
	"durans/internal/opencl/inventory"
	"durans/internal/opencl/source"
)

// Options is a build's options, divided between the two compilers that its code now passes through.
type Options struct {
	Clang []string
	// Device is for the driver's build of the code that is made from clang's.
	Device string
	// Loose says that floating-point arithmetic may be rearranged.
	Loose bool
}

var (
	preprocessing = []string{"-D", "-U", "-I", "-include", "-imacros", "-isystem", "-iquote", "-idirafter"}
	loose         = []string{"-cl-fast-relaxed-math", "-cl-unsafe-math-optimizations", "-cl-mad-enable"}
	arithmetic    = []string{"-cl-finite-math-only", "-cl-no-signed-zeros", "-cl-denorms-are-zero", "-cl-fp32-correctly-rounded-divide-sqrt"}
)

// ignored has, by device, the options that its driver takes and drops.
var ignored = map[string][]string{
	"Oclgrind Simulator": {"-cl-fast-relaxed-math", "-cl-finite-math-only", "-cl-single-precision-constant", "-cl-unsafe-math-optimizations"},
}

// ParseOptions passes clang only the options that it is known to read as a driver does.
func ParseOptions(text string, target inventory.Info) (Options, error) {
	var o Options
	var device []string
	words := source.Words(text)
	for i := 0; i < len(words); i++ {
		switch word := words[i]; {
		case slices.Contains(ignored[target.String(abi.CL_DEVICE_NAME)], word):
		case slices.Contains(preprocessing, word) && i+1 < len(words):
			o.Clang = append(o.Clang, word, words[i+1])
			i++
		case len(word) > 2 && slices.Contains(preprocessing, word[:2]), word == "-cl-single-precision-constant":
			o.Clang = append(o.Clang, word)
		case strings.HasPrefix(word, "-cl-std=CL") && !strings.Contains(word, "++"):
			o.Clang = append(o.Clang, word)
			if word >= "-cl-std=CL2" { // the code that is made needs 1.2
				device = append(device, word)
			}
		case slices.Contains(loose, word) || slices.Contains(arithmetic, word):
			o.Clang, device = append(o.Clang, word), append(device, word)
			o.Loose = o.Loose || slices.Contains(loose, word)
		case word == "-g", word == "-w", strings.HasPrefix(word, "-W"), word == "-cl-kernel-arg-info", word == "-cl-strict-aliasing":
		case strings.HasPrefix(word, "-cl-") && !strings.HasPrefix(word, "-cl-std") && !strings.ContainsAny(word, " \t\"'"), strings.HasPrefix(word, "-O") && len(word) == 3:
			device = append(device, word)
		default:
			return o, fmt.Errorf("it is built with the option %s, which is not covered", word)
		}
	}
	// A driver may print a count of warnings, about code that the user has never seen.
	o.Device = strings.Join(append(device, "-w"), " ")
	return o, nil
}

// deviceFlags give clang the device's macros and extensions in place of its target's.
func deviceFlags(device inventory.Info) ([]string, error) {
	if device.Uint32(abi.CL_DEVICE_ADDRESS_BITS) != 64 || device.Uint32(abi.CL_DEVICE_ENDIAN_LITTLE) == 0 {
		return nil, errors.New("its device is not little-endian with addresses of 64 bits")
	}
	var major, minor int
	_, _ = fmt.Sscanf(device.String(abi.CL_DEVICE_VERSION), "OpenCL %d.%d", &major, &minor)
	flags := []string{"-U__SPIR__", "-U__SPIR64__", "-U__SPIR", "-U__SPIR64", "-USPIR", "-USPIR64", fmt.Sprintf("-D__OPENCL_VERSION__=%d", 100*major+10*minor)}
	if device.Uint32(abi.CL_DEVICE_IMAGE_SUPPORT) != 0 {
		flags = append(flags, "-D__IMAGE_SUPPORT__=1")
	} else {
		flags = append(flags, "-U__IMAGE_SUPPORT__")
	}
	if device.String(abi.CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE" {
		flags = append(flags, "-D__EMBEDDED_PROFILE__=1")
	}
	names := strings.Fields(device.String(abi.CL_DEVICE_EXTENSIONS))
	const nameVersionSize = 68
	for list := device[abi.CL_DEVICE_OPENCL_C_FEATURES]; len(list) >= nameVersionSize; list = list[nameVersionSize:] {
		name, _, _ := strings.Cut(string(list[4:nameVersionSize]), "\x00")
		names = append(names, name)
	}
	enabled := "-cl-ext=-all"
	for _, name := range names {
		if enabled += ",+" + name; !strings.HasPrefix(name, "__") {
			flags = append(flags, "-D"+name+"=1")
		}
	}
	return append(flags, "-Xclang", enabled), nil
}
