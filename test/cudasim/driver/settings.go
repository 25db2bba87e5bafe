package driver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"durans/internal/api/cuda/abi"
)

// settings is what the environment says. ../README.md describes each variable.
type settings struct {
	opaque           bool
	devices          int
	machine          int
	memory           uint64
	hopper           bool
	model            string
	refuseHint       float64
	fixedVariables   bool
	smallTextures    bool
	movingTensorMaps bool
	inOrder          bool
	interpretHash    bool
	unrepeatable     *regexp.Regexp // nil if all work repeats
	differChance     float64
	delay            time.Duration
	seed             uint64
	verbose          bool
	graphLog         string
	fault            injectedFault
	libraries        LibrarySettings
	dropped          droppedCommand
}

// injectedFault is a sticky error that takes the place of one launch.
type injectedFault struct {
	code     abi.CUresult // success if there is no fault
	after    int          // launches that succeed first
	device   int          // the device's index in its machine, or -1 for any
	kernel   string       // a part of the name of every launch that counts
	onceFile string       // if set, only the process that creates this file has the fault
}

const maxDevices = 16

func readSettings(lookupEnv func(string) (string, bool)) (settings, error) {
	s := settings{devices: 1, differChance: 1, memory: 4 << 30, delay: time.Millisecond, seed: rand.Uint64(), fault: injectedFault{device: -1}}
	s.libraries.CuDNNVersion = 91002
	mebibytes := int(s.memory >> 20)
	variables := []struct {
		name  string
		parse func(string) error
	}{
		{"CUDA_SIM_MODE", either(&s.opaque, "exact", "opaque")},
		{"CUDA_SIM_DEVICES", number(&s.devices, 0, maxDevices)},
		{"CUDA_SIM_MACHINE", number(&s.machine, 0, 0xffff)},
		{"CUDA_SIM_MEMORY_MIB", number(&mebibytes, 2, 256<<10)},
		{"CUDA_SIM_MODEL", text(&s.model)},
		{"CUDA_SIM_CAPABILITY", either(&s.hopper, "8.0", "9.0")},
		{"CUDA_SIM_DRIVER_VERSION", number(new(int), 1000, 99990)}, // the front reads it
		{"CUDA_SIM_REFUSE_HINT", probability(&s.refuseHint)},
		{"CUDA_SIM_VARIABLES", either(&s.fixedVariables, "moving", "fixed")},
		{"CUDA_SIM_TEXTURES", either(&s.smallTextures, "large", "small")},
		{"CUDA_SIM_TENSOR_MAPS", either(&s.movingTensorMaps, "fixed", "moving")},
		{"CUDA_SIM_ORDER", either(&s.inOrder, "shuffled", "fixed")},
		{"CUDA_SIM_HASH", either(&s.interpretHash, "native", "interpreted")},
		{"CUDA_SIM_UNREPEATABLE", pattern(&s.unrepeatable)},
		{"CUDA_SIM_UNREPEATABLE_CHANCE", probability(&s.differChance)},
		{"CUDA_SIM_DELAY", duration(&s.delay)},
		{"CUDA_SIM_SEED", number(&s.seed, 0, 1<<63-1)},
		{"CUDA_SIM_VERBOSE", either(&s.verbose, "0", "1")},
		{"CUDA_SIM_LIBRARY_PATCH", number(&s.libraries.Patch, 0, 99)},
		{"CUDA_SIM_HEURISTICS", either(&s.libraries.MovingHeuristics, "fixed", "moving")},
		{"CUDA_SIM_CUDNN_VERSION", number(&s.libraries.CuDNNVersion, 90000, 99999)},
		{"CUDA_SIM_CUDNN_ATOMICS", oneOf(&s.libraries.CuDNNAtomics, "last", "first", "only")},
		{"CUDA_SIM_TRACE", text(&s.libraries.trace)},
		{"CUDA_SIM_GRAPH_LOG", text(&s.graphLog)},
		{"CUDA_SIM_FAULT", s.fault.parse},
		{"CUDA_SIM_FAULT_DEVICE", number(&s.fault.device, 0, maxDevices-1)},
		{"CUDA_SIM_FAULT_KERNEL", text(&s.fault.kernel)},
		{"CUDA_SIM_DROP", s.dropped.parse},
		{"CUDA_SIM_FAULT_ONCE", text(&s.fault.onceFile)},
	}
	for _, v := range variables {
		value, _ := lookupEnv(v.name)
		if value == "" {
			continue
		}
		if err := v.parse(value); err != nil {
			return s, fmt.Errorf("%s=%s: %w", v.name, value, err)
		}
	}
	s.memory = uint64(mebibytes) << 20
	return s, nil
}

func (f *injectedFault) parse(value string) error {
	code, after, _ := strings.Cut(value, "@")
	if number(&f.code, 1, 999)(code) != nil || !f.code.EndsContext() || number(&f.after, 0, 1<<62)(after) != nil {
		return errors.New("want the code of a sticky error and a number of launches, such as 214@10")
	}
	return nil
}

func either(isSecond *bool, first, second string) func(string) error {
	return func(value string) error {
		if value != first && value != second {
			return fmt.Errorf("want %s or %s", first, second)
		}
		*isSecond = value == second
		return nil
	}
}

func oneOf(out *string, choices ...string) func(string) error {
	return func(value string) error {
		if !slices.Contains(choices, value) {
			return fmt.Errorf("want one of %s", strings.Join(choices, ", "))
		}
		*out = value
		return nil
	}
}

func number[N ~int | ~int32 | ~uint64](out *N, least, most int64) func(string) error {
	return func(value string) error {
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil || n < least || n > most {
			return fmt.Errorf("want a number from %d to %d", least, most)
		}
		*out = N(n)
		return nil
	}
}

func probability(out *float64) func(string) error {
	return func(value string) error {
		p, err := strconv.ParseFloat(value, 64)
		if inRange := p >= 0 && p <= 1; err != nil || !inRange {
			return errors.New("want a probability from 0 to 1")
		}
		*out = p
		return nil
	}
}

func duration(out *time.Duration) func(string) error {
	return func(value string) (err error) {
		*out, err = time.ParseDuration(value)
		return err
	}
}

func pattern(out **regexp.Regexp) func(string) error {
	return func(value string) (err error) {
		*out, err = regexp.Compile(value)
		return err
	}
}

// noise returns what opaque mode adds to the work with this name, so that it does not repeat. No seed fixes that.
func (s *settings) noise(name string) []byte {
	if s.unrepeatable == nil || !s.unrepeatable.MatchString(name) || rand.Float64() >= s.differChance {
		return nil
	}
	return strconv.AppendUint(nil, rand.Uint64(), 16)
}

func text(out *string) func(string) error {
	return func(value string) error {
		*out = value
		return nil
	}
}
