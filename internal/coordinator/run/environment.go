package run

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"durans/internal/api"
	"durans/internal/protocol/control"
)

// A run records in the program's environment what it has done to each of the API's loader variables,
// so that any Durans command within the job can undo the change.
const (
	privatePrefix = "DURANS_PRIVATE_"
	// savedPrefix goes before the name of a loader variable to keep the user's value.
	savedPrefix = privatePrefix + "SAVED_"
	// setPrefix goes before the name to keep the value that the run set, so that a process's own value can be told from it.
	setPrefix = privatePrefix + "SET_"
	// addedPrefix goes before the name of a list to keep the entry that the run added. CUDA's audit library finds its own folder by it.
	addedPrefix = privatePrefix + "ADDED_"
)

var runVariables = []string{control.SocketVariable, control.FolderVariable, control.HostVariable, control.NetworkVariable, control.UsesServersVariable}

// changedByJob reports whether a process of a run has set or unset a loader variable since the run did.
func changedByJob(env []string, name string) bool {
	value, set := api.LookupEnv(env, name)
	if added, isList := api.LookupEnv(env, addedPrefix+name); isList {
		return !slices.Contains(filepath.SplitList(value), added)
	}
	ours, setByRun := api.LookupEnv(env, setPrefix+name)
	return set != setByRun || filepath.Clean(value) != filepath.Clean(ours)
}

// UserEnvironment returns env as it would be without any enclosing `durans run`,
// so that a worker loads the real drivers and not Durans itself.
func UserEnvironment(env []string) []string {
	if _, inRun := api.LookupEnv(env, control.SocketVariable); !inRun {
		return env
	}
	var user []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		original, saved := strings.CutPrefix(name, savedPrefix)
		added, isList := api.LookupEnv(env, addedPrefix+name)
		switch {
		case slices.Contains(runVariables, name), strings.HasPrefix(name, setPrefix), strings.HasPrefix(name, addedPrefix):
		case isList:
			others := slices.DeleteFunc(filepath.SplitList(value), func(item string) bool { return item == added })
			if len(others) > 0 {
				user = append(user, name+"="+strings.Join(others, ":"))
			}
		case saved && changedByJob(env, original):
		case !changedByJob(env, name): // the entry is one that the run set
		default:
			user = append(user, strings.TrimPrefix(entry, savedPrefix))
		}
	}
	return user
}

// workerEnvironment returns the environment for the workers of one process of a run, given the user's environment and the process's.
func workerEnvironment(loader []api.LoaderVariable, user, process []string) []string {
	process = slices.DeleteFunc(slices.Clone(process), func(entry string) bool {
		return slices.ContainsFunc(loader, func(v api.LoaderVariable) bool { return v.Additive && strings.HasPrefix(entry, v.Name+"=") })
	})
	// What Durans tells its own workers, such as the devices that Slurm has granted, is not for a process to change.
	private := func(entry string) bool { return strings.HasPrefix(entry, privatePrefix) }
	env := slices.DeleteFunc(UserEnvironment(process), private)
	for _, entry := range user {
		if private(entry) {
			env = append(env, entry)
		}
	}
	return env
}

// programEnvironment returns the user's environment, changed so that a process loads Durans and no other driver.
// The entries of redirect take the place of the user's loader variables or, in a list, go before the user's entries.
func programEnvironment(loader []api.LoaderVariable, user, redirect []string, folder, socket string) []string {
	env := slices.Clone(user)
	for i, entry := range env {
		if slices.ContainsFunc(loader, func(v api.LoaderVariable) bool { return !v.List && strings.HasPrefix(entry, v.Name+"=") }) {
			env[i] = savedPrefix + entry
		}
	}
	for _, entry := range redirect {
		name, _, _ := strings.Cut(entry, "=")
		if slices.Contains(loader, api.LoaderVariable{Name: name, List: true}) {
			env = addToList(env, name, entry)
		} else {
			env = append(env, entry, setPrefix+entry)
		}
	}
	// The host or the network is empty if it cannot be read, which only makes a message less exact.
	host, _ := os.Hostname()
	network, _ := os.Readlink("/proc/self/ns/net")
	return append(env,
		control.SocketVariable+"="+socket,
		control.FolderVariable+"="+folder,
		control.HostVariable+"="+host,
		control.NetworkVariable+"="+network,
	)
}

// addToList puts the value of entry, which is NAME=VALUE, first in the list with that name.
func addToList(env []string, name, entry string) []string {
	list := strings.TrimPrefix(entry, name+"=")
	if users, _ := api.LookupEnv(env, name); users != "" {
		list += ":" + users
	}
	return append(api.SetEnv(env, name, list), addedPrefix+entry)
}

// loaderVariablesOf returns the loader variables of several APIs.
func loaderVariablesOf(apis api.Set) (all []api.LoaderVariable) {
	for _, a := range apis {
		all = append(all, a.LoaderVariables()...)
	}
	return all
}
