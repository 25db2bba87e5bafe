// Command gpu-check answers the questions that only a machine with a GPU can. docs/reference/gpu-check.md is its manual.
//
// The command runs itself once for each step. A step starts a further process for all work that enters a vendor's library,
// so a driver that hangs or crashes costs one check and no more.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// step is a group of checks with one time limit, one process and one file of results.
type step struct {
	number int
	title  string
	limit  time.Duration
	run    func(*stepRun)
}

// steps lists every step, in the order in which they run. The limits of steps 1 to 4, of 5 and 6, and of 7 and 8 each add up to under ten minutes.
var steps = []step{
	{1, "versions, and Durans on OpenCL", 150 * time.Second, checkOpenCL},
	{2, "CUDA addresses in fresh processes", 95 * time.Second, checkAddresses},
	{3, "kernel faults and NVML", 40 * time.Second, checkFaults},
	{4, "Durans on CUDA", 220 * time.Second, checkCUDA},
	{5, "whether PyTorch's training repeats natively", 150 * time.Second, checkRepeating},
	{6, "PyTorch's training under Durans", 420 * time.Second, checkTraining},
	{7, "the speed of PyTorch under Durans", 330 * time.Second, checkSpeed},
	{8, "graphs, compilers, and NVIDIA's own checkpoint", 240 * time.Second, checkFeatures},
}

// Exit statuses.
const (
	exitPassed = iota
	exitFailed
	exitUsage
	exitSkipped
)

// The first arguments with which the command starts itself.
const (
	stepMode = "private-step"
	nvmlMode = "private-nvml"
)

// config is what the user asked for, and where the run's files are. A step's process gets the config as JSON.
type config struct {
	// Root is the self-contained folder, Out the folder for results, and Scratch a folder that is removed at the end.
	Root, Out, Scratch string
	Skip               string
	TimeFactor         float64
	// Small shrinks the models and the memory of steps 5 to 8. CUDALibs, unless empty, is their --cuda-libs.
	Small    bool
	CUDALibs string
}

func (c config) scaled(limit time.Duration) time.Duration {
	return time.Duration(float64(limit) * c.TimeFactor)
}

func (c config) path(name string) string { return filepath.Join(c.Root, name) }

func (c config) self() string { return c.path("bin/gpu-check") }

func main() {
	status, err := dispatch(os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "gpu-check:", err)
	}
	os.Exit(status)
}

func dispatch(args []string) (int, error) {
	switch {
	case len(args) == 2 && args[0] == stepMode:
		return serveStep(args[1])
	case len(args) == 4 && args[0] == nvmlMode:
		return probeNVML(args[1], args[2], args[3]), nil
	}
	c, chosen, err := parseArguments(args)
	if err != nil {
		return exitUsage, err
	}
	err = os.MkdirAll(c.Out, 0o755)
	if err != nil {
		return exitUsage, fmt.Errorf("cannot make the folder for results (%w); name another with --out", err)
	}
	temporary, _ := filepath.Abs(os.TempDir()) // processes run in other folders; an error gives "", which means the default
	c.Scratch, err = os.MkdirTemp(temporary, "gpu-check-")
	if err != nil {
		return exitUsage, fmt.Errorf("cannot make a temporary folder (%w); set TMPDIR to one that can be written", err)
	}
	defer os.RemoveAll(c.Scratch)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	return runSteps(ctx, c, chosen), nil
}

func parseArguments(args []string) (c config, chosen []step, err error) {
	flags := flag.NewFlagSet("run", flag.ExitOnError)
	flags.StringVar(&c.Out, "out", cmp.Or(os.Getenv("OUT"), "gpu-check-results"), "write the results to this `folder`")
	flags.StringVar(&c.Skip, "skip", "", "leave out the checks whose names match this regular `expression`")
	flags.Float64Var(&c.TimeFactor, "time-factor", 1, "multiply every time limit by this `number`")
	flags.BoolVar(&c.Small, "small", false, "use tiny models and little memory in steps 5 to 8, to try the steps themselves")
	flags.Func("cuda-libs", "give Durans this `folder` as --cuda-libs in steps 5 to 8", func(folder string) (err error) {
		c.CUDALibs, err = filepath.Abs(folder)
		return err
	})
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "Usage: run [flags] [STEP...]")
		flags.PrintDefaults()
		for _, s := range steps {
			fmt.Fprintf(flags.Output(), "Step %d: %s\n", s.number, s.title)
		}
	}
	_ = flags.Parse(args) // Parse exits on an error

	for _, word := range flags.Args() {
		if !slices.ContainsFunc(steps, func(s step) bool { return strconv.Itoa(s.number) == word }) {
			return c, nil, fmt.Errorf("%q is not a step; give flags first, and then numbers from 1 to %d", word, len(steps))
		}
	}
	for _, s := range steps {
		if flags.NArg() == 0 || slices.Contains(flags.Args(), strconv.Itoa(s.number)) {
			chosen = append(chosen, s)
		}
	}
	if !(c.TimeFactor > 0 && c.TimeFactor <= 1000) {
		return c, nil, errors.New("--time-factor must be above 0, and at most 1000")
	}
	_, err = regexp.Compile(c.Skip)
	if err != nil {
		return c, nil, fmt.Errorf("--skip: %w", err)
	}
	self, err := os.Executable()
	if err != nil {
		return c, nil, fmt.Errorf("cannot find its own folder (%w); is /proc mounted?", err)
	}
	c.Root = filepath.Dir(filepath.Dir(self))
	c.Out, err = filepath.Abs(c.Out)
	return c, chosen, err
}
