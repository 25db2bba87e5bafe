// Package doctor checks that this machine can run programs under Durans, and says how to put right each problem.
package doctor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"durans/internal/api"
	"durans/internal/base/key"
	"durans/internal/base/layout"
	"durans/internal/base/prose"
	"durans/internal/cli/devices"
	"durans/internal/coordinator/run"
	"durans/internal/node/health"
	"durans/internal/softerror/kernel/clang"
)

// Examine makes every check, passing each to found as it is done, and returns the number of problems.
func Examine(apis api.Set, files layout.Layout, fleet Fleet, found func(api.Check)) (problems int) {
	note := func(name string, verdict api.Verdict, detail string) {
		if verdict == api.Problem {
			problems++
		}
		found(api.Check{Name: name, Verdict: verdict, Detail: key.RedactLabelled(detail)})
	}
	check := func(name string, examine func() (api.Verdict, string)) {
		verdict, detail := examine()
		note(name, verdict, detail)
	}
	unlessProblems := func(name string, examine func() (api.Verdict, string)) {
		if problems > 0 {
			note(name, api.Skipped, putRightFirst)
		} else {
			check(name, examine)
		}
	}
	noteAll := func(checks []api.Check) {
		for _, c := range checks {
			note(c.Name, c.Verdict, c.Detail)
		}
	}
	machine := devices.Machine{APIs: apis.Only(fleet.APIs), Files: files, Env: fleet.UserEnvironment()}
	linker := api.Linker{Program: files.Durans, Env: machine.Env}
	var servers []devices.Server
	if len(fleet.Servers)+len(fleet.Standbys) > 0 {
		servers = machine.ExamineServers(fleet.Options, func(string) {}) // this machine's health has a check of its own
	}
	inUse := apisInUse(machine, fleet, servers)

	check("installation", func() (api.Verdict, string) { return checkInstallation(inUse, files, linker) })
	runnable, checks := checkProgramSide(inUse, linker)
	noteAll(checks)
	var here devices.Server
	if fleet.usesThisMachine() {
		for _, a := range machine.APIs.WorthTrying(machine.Env) {
			noteAll(a.CheckDrivers(linker))
		}
		var findings []string
		unlessProblems("devices", func() (api.Verdict, string) { return checkDevices(machine, &here.Devices, &findings) })
		for _, finding := range findings {
			note("health", api.Warning, finding)
		}
		checkLibraries("", here.Devices, note)
		check("energy", func() (api.Verdict, string) { return checkMeters(here.Devices) })
	}
	usable := checkServers(servers, fleet, note)
	check("settings", func() (api.Verdict, string) { return checkSettings(fleet) })
	check("temporary-folder", checkTemporaryFolder)
	check("address-space", checkAddressSpace)
	check("clang", checkClang)
	if fleet.usesThisMachine() && here.Devices == nil {
		note("recovery", api.Skipped, putRightFirst)
	}
	for _, server := range append([]devices.Server{here}, usable...) {
		for _, a := range runnable {
			if server.Has(a) {
				unlessProblems("recovery", func() (api.Verdict, string) { return checkRecovery(a, files, server, fleet) })
			}
		}
	}
	return problems
}

const putRightFirst = "put right the problems above first"

// apisInUse returns the APIs that have a driver where a run would look for devices or, if there are none, the first API.
func apisInUse(machine devices.Machine, fleet Fleet, servers []devices.Server) api.Set {
	inUse := slices.DeleteFunc(slices.Clone(machine.APIs), func(a api.API) bool {
		onServer := slices.ContainsFunc(servers, func(s devices.Server) bool { return s.Has(a) })
		return !onServer && (!fleet.usesThisMachine() || !a.HasDriver(machine.Env))
	})
	if len(inUse) == 0 {
		return machine.APIs[:1]
	}
	return inUse
}

// checkProgramSide returns the APIs whose programs can run here. What stops one API is only a warning if another API can be used.
func checkProgramSide(apis api.Set, linker api.Linker) (runnable api.Set, checks []api.Check) {
	for _, a := range apis {
		own := a.CheckProgramSide(linker)
		if !slices.ContainsFunc(own, func(c api.Check) bool { return c.Verdict == api.Problem }) {
			runnable = append(runnable, a)
		}
		checks = append(checks, own...)
	}
	for i := range checks {
		if checks[i].Verdict == api.Problem && len(runnable) > 0 {
			checks[i].Verdict = api.Warning
		}
	}
	return runnable, checks
}

// Line returns a check as a line of a table.
func Line(c api.Check) string {
	return fmt.Sprintf("%-8s %-17s %s", c.Verdict, c.Name, prose.Printable(c.Detail))
}

func checkInstallation(apis api.Set, files layout.Layout, linker api.Linker) (api.Verdict, string) {
	programs := []string{files.Worker}
	var libraries []string
	for _, a := range apis {
		programs = append(programs, files.Example(a.Terms().Sample[0]))
		libraries = append(libraries, a.Libraries(files)...)
	}
	if err := layout.Require(slices.Concat(programs[:1], libraries, programs[1:])...); err != nil {
		return api.Problem, err.Error()
	}
	for _, program := range programs {
		if err := unix.Access(program, unix.X_OK); err != nil {
			return api.Problem, fmt.Sprintf("cannot run %s (%v); install Durans again, on a file system not mounted noexec", program, err)
		}
	}
	for _, library := range libraries {
		if _, err := linker.Resolve(library); err != nil {
			return api.Problem, fmt.Sprintf("%v; build Durans on this system", err)
		}
	}
	return api.OK, files.Durans
}

// checkDevices lists the devices into found, and adds to findings any message about their health.
func checkDevices(machine devices.Machine, found *[]devices.Device, findings *[]string) (api.Verdict, string) {
	list, err := machine.Examine(func(text string) { *findings = append(*findings, text) })
	if err != nil {
		return api.Problem, err.Error()
	}
	*found = list
	for _, message := range healthMessages(list) {
		if !slices.Contains(*findings, message) {
			*findings = append(*findings, message)
		}
	}
	return api.OK, deviceNames(list)
}

func deviceNames(list []devices.Device) string {
	names := make([]string, len(list))
	for i, device := range list {
		names[i] = device.Name
	}
	return strings.Join(names, ", ")
}

// healthMessages says what is wrong with the health of each device. It passes over a device that is unwatched only because it is no GPU.
func healthMessages(list []devices.Device) (all []string) {
	for _, device := range list {
		if device.HealthDetail != "" && (device.Health != health.Unwatched || device.Type == api.GPU) {
			all = append(all, device.HealthMessage())
		}
	}
	return all
}

// checkSettings checks the variables of `durans run`, apart from those that doctor's own flags have overridden.
func checkSettings(fleet Fleet) (api.Verdict, string) {
	given := map[string][]string{"server": fleet.Servers, "standby": fleet.Standbys, "api": fleet.APIs}
	if fleet.CUDALibs != "" {
		given["cuda-libs"] = []string{fleet.CUDALibs}
	}
	if fleet.KeyFile != "" {
		given["key"] = []string{fleet.KeyFile}
	}
	if _, err := run.ParseOptions(func(name string) []string { return given[name] }, os.Getenv); err != nil {
		return api.Problem, key.Redact(err.Error())
	}
	var set []string
	for _, flag := range run.Flags() {
		if value := os.Getenv(flag.Variable()); value != "" {
			set = append(set, flag.Variable()+"="+key.Redact(value))
		}
	}
	if len(set) == 0 {
		return api.OK, "the defaults"
	}
	return api.OK, prose.Command(set)
}

func checkTemporaryFolder() (api.Verdict, string) {
	file, err := os.CreateTemp("", "durans-doctor-")
	if err == nil {
		_, err = file.Write(make([]byte, 64<<10)) // room for an inventory
		err = errors.Join(err, file.Close(), os.Remove(file.Name()))
	}
	if err != nil {
		return api.Problem, fmt.Sprintf("%v; set TMPDIR to a folder that can be written", err)
	}
	return api.OK, os.TempDir()
}

func checkAddressSpace() (api.Verdict, string) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) != nil || limit.Cur == unix.RLIM_INFINITY {
		return api.OK, "unlimited"
	}
	return api.Warning, fmt.Sprintf("limited to %s, and Durans reserves far more address space than the memory it uses; "+
		"if programs fail to start, use `ulimit -v unlimited` and limit memory with a cgroup", prose.Bytes(limit.Cur))
}

func checkClang() (api.Verdict, string) {
	tools, err := clang.Find()
	if err != nil {
		return api.Warning, fmt.Sprintf("`durans inject` and `durans predict` will not work: %v", err)
	}
	return api.OK, fmt.Sprintf("%s, version %d", tools.Clang, tools.Version)
}
