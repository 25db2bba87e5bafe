// Package run carries out `durans run`: it starts a coordinator, makes a program
// load Durans in place of its driver, runs the program, and leaves nothing behind.
package run

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"

	"golang.org/x/sys/unix"

	"durans/internal/api"
	"durans/internal/base/key"
	"durans/internal/base/layout"
	"durans/internal/coordinator"
	"durans/internal/coordinator/child"
	"durans/internal/node/health"
	"durans/internal/protocol/control"
	"durans/internal/protocol/protection"
	"durans/internal/protocol/settings"
)

// OwnFailure is the exit status when Durans, not the program, is at fault.
const OwnFailure = 125

// NothingProtected ends the last line of a run in which no process used Durans.
const NothingProtected = ", so nothing was protected"

// Options are the choices of one run.
type Options struct {
	Command  []string // the program and its arguments
	Settings settings.Settings
	Events   string   // the events file's path, or ""
	Warnings []string // lines for the user about the flags

	APIs     []string // the IDs of the APIs to serve, or none for all
	CUDALibs string   // an absolute path, or ""

	Servers, Standbys []string
	Key               *key.Key // nil if none was given
	Slurm             string
	Watts             float64 // zero if none were given

	Protect string             // the folder of a prediction, or ""
	Budget  *protection.Budget // nil if none was given
}

// Run runs the program, and returns how this process should end. If it returns an error, the program never started.
// It takes over this process's signals, standard input and standard output.
func Run(apis api.Set, files layout.Layout, options Options) (child.Ending, error) {
	// Asking for SIGPIPE makes a broken standard error a mere write error.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
	ending, err := run(apis.Only(options.APIs), files, options)
	if unrunnable := (*child.StartError)(nil); errors.As(err, &unrunnable) {
		return child.Ending{Status: unrunnable.Status}, err
	}
	if err != nil {
		return child.Ending{Status: OwnFailure}, err
	}
	return ending, nil
}

func say(text string) { fmt.Fprintln(os.Stderr, "durans:", text) }

func run(apis api.Set, files layout.Layout, options Options) (ending child.Ending, err error) {
	path, err := child.Find(options.Command[0])
	if err != nil {
		return ending, err
	}
	needed := []string{files.Worker}
	for _, a := range apis {
		if !a.Optional() { // newFolder checks the libraries of the others, if they are to be used
			needed = append(needed, a.Libraries(files)...)
		}
	}
	if err := layout.Require(needed...); err != nil {
		return ending, err
	}
	plan, err := options.plan()
	if err != nil {
		return ending, err
	}
	for _, warning := range options.Warnings {
		say(warning)
	}
	held, err := child.HoldDescriptors()
	if err != nil {
		return ending, err
	}
	user := options.UserEnvironment()
	config := coordinator.Config{
		APIs:        apis,
		Worker:      files.Worker,
		Env:         user,
		WorkerEnv:   func(process []string) []string { return workerEnvironment(loaderVariablesOf(apis), user, process) },
		Settings:    options.Settings,
		Plan:        plan,
		Watts:       options.Watts,
		Command:     options.Command,
		Messages:    os.Stderr,
		Quarantine:  health.DefaultPath(),
		MayBeRemote: options.mayBeRemote(),
		Scheduled:   options.Slurm != "",
	}
	if options.Events != "" {
		events, err := openEvents(options.Events)
		if err != nil {
			return ending, err
		}
		defer events.Close()
		config.Events = events
	}

	var coord *coordinator.Coordinator
	var startErr error
	allocated, started, stop := make(chan struct{}), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(started)
		config.Fleet, startErr = newFleet(options, files, say, stop)
		close(allocated)
		if startErr == nil {
			coord, startErr = coordinator.Start(config)
		}
	}()
	supervisor := child.NewSupervisor()
	defer supervisor.Close()
	defer func() {
		close(stop)
		<-allocated
		if config.Fleet != nil {
			config.Fleet.Close()
		}
	}()
	if s := supervisor.Await(started); s != 0 {
		return child.Ending{Signal: s}, nil // the worker dies with this process
	}
	if startErr != nil {
		return ending, startErr
	}

	env := user
	if options.usesServers() {
		env = append(slices.Clone(user), control.UsesServersVariable+"=1")
	}
	return runProgram(apis, supervisor, coord, files, path, options.Command, env, held)
}

// runProgram runs the program, waits for whatever the program leaves running, and closes the coordinator.
func runProgram(apis api.Set, supervisor *child.Supervisor, coord *coordinator.Coordinator, files layout.Layout, path string, args, user []string, held child.Descriptors) (child.Ending, error) {
	redirected := coord.Redirected()
	folder, err := newFolder(redirected, files, coord)
	if err != nil {
		coord.Close()
		return child.Ending{}, err
	}
	defer folder.Remove()
	job := child.NewJob()
	watch := startDriverWatch(apis, job, coord, folder, user)
	env := programEnvironment(loaderVariablesOf(redirected), user, folder.variables(), folder.Path, coord.Socket())
	ending, err := supervisor.Run(job, path, args, env, held)
	if err == nil && len(redirected) > 0 {
		ending = awaitLeftovers(redirected, supervisor, job, coord, ending)
	}
	unprotected := watch.stop()
	coord.Close()
	if err != nil {
		return ending, err
	}
	noDevice := coord.ExplainNoDevice()
	switch {
	case coord.Served() || noDevice || unprotected:
	case len(redirected) == 0:
		say("no " + apis.Names() + " driver was found" + NothingProtected)
	default:
		say("no process created " + redirected.AContext() + NothingProtected)
	}
	if ending.Signal == unix.SIGSEGV || ending.Status == 128+int(unix.SIGSEGV) { // the status is how a shell reports that signal
		coord.ExplainSegfault()
	}
	coord.Summarize()
	// A signal already says that the run is no good, and a shell acts on the signal. After lost work, so does any status but 0.
	if ending.Signal == 0 && (coord.Unsound() || noDevice && !unprotected || coord.Failed() && ending.Status == 0) {
		ending.Status = OwnFailure
	}
	return ending, nil
}
