package run

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"durans/internal/base/key"
	"durans/internal/node/energy"
	"durans/internal/protocol/settings"
)

// Flag is a flag of `durans run`, with its environment variable.
type Flag struct {
	Name        string
	Placeholder string
	Usage       string
	Default     string
	Repeatable  bool
	// Suggestions are the values that a shell offers to complete. If there are none, the shell offers files.
	Suggestions []string

	apply func(o *Options, text string) error
}

// Variable returns the name of the flag's environment variable.
func (f Flag) Variable() string {
	return "DURANS_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
}

// Flags returns every flag, in the order of the help text.
func Flags() []Flag {
	return []Flag{{
		Name: "checkpoint", Placeholder: "WHEN", Default: "auto",
		Usage:       "when to save device memory: auto, sync (before each result), never, or an interval",
		Suggestions: []string{"auto", "sync", "never", "30s", "5m"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.Checkpoint, err = settings.ParseCheckpoint(text)
			return err
		},
	}, {
		Name: "fault", Placeholder: "KIND@WHEN", Repeatable: true,
		Usage: "run a drill; repeatable",
		Suggestions: []string{
			"kill@launch=", "kill@every=", "kill@checkpoint=", "kill@recovery=",
			"hang@launch=", "hang@every=", "hang@checkpoint=", "hang@recovery=",
			"ecc@launch=", "ecc@every=", "ecc@checkpoint=", "ecc@recovery=",
			"flip@launch=", "flip@every=", "flip@checkpoint=", "flip@recovery=",
		},
		apply: func(o *Options, text string) error {
			faults, err := settings.ParseFaults(text)
			o.Settings.Faults = append(o.Settings.Faults, faults...)
			return err
		},
	}, {
		Name: "detect", Placeholder: "LIST", Repeatable: true,
		Usage:       "find silent corruption: scrub (checksum memory), duplicate (run kernels twice)",
		Suggestions: []string{"scrub", "duplicate", "scrub,duplicate"},
		apply:       func(o *Options, text string) error { return o.Settings.Detect.Add(text) },
	}, {
		Name: "protect", Placeholder: "DIR",
		Usage: "run twice the kernel launches most at risk, by what durans predict stored in DIR",
		apply: applyProtect,
	}, {
		Name: "budget", Placeholder: "PERCENT",
		Usage: "the extra time to spend on --protect, such as 20%, or all",
		apply: applyBudget,
	}, {
		Name: "api", Placeholder: "LIST", Repeatable: true,
		Usage:       "the APIs that Durans serves: cuda, opencl, or both (the default)",
		Suggestions: []string{"cuda", "opencl", "cuda,opencl"},
		apply:       applyAPIs,
	}, {
		Name: "cuda-libs", Placeholder: "DIR",
		Usage: "where workers first look for NVIDIA's libraries: a folder, a toolkit, or a pip or conda environment",
		apply: applyCUDALibs,
	}, {
		Name: "events", Placeholder: "FILE",
		Usage: "write what happens to FILE as JSON Lines",
		apply: func(o *Options, text string) error {
			o.Events = text
			return nil
		},
	}, {
		Name: "watts", Placeholder: "WATTS",
		Usage:       "estimate the energy of each machine that has no meter from this power",
		Suggestions: []string{"250", "700"},
		apply: func(o *Options, text string) (err error) {
			o.Watts, err = energy.ParseWatts(text)
			return err
		},
	}, {
		Name: "server", Placeholder: "HOST[:PORT]", Repeatable: true,
		Usage:       "use this server's devices; local means this machine's; repeatable",
		Suggestions: []string{"local"},
		apply:       func(o *Options, text string) error { return addServers(&o.Servers, text) },
	}, {
		Name: "standby", Placeholder: "HOST[:PORT]", Repeatable: true,
		Usage:       "move to this server, or to local, when a server is lost or drained; repeatable",
		Suggestions: []string{"local"},
		apply:       func(o *Options, text string) error { return addServers(&o.Standbys, text) },
	}, {
		Name: "key", Placeholder: "FILE",
		Usage: "the key file of the servers and standbys, from durans keygen",
		apply: applyKey,
	}, {
		Name: "slurm", Placeholder: "OPTIONS",
		Usage:       "get devices from Slurm, with these options of srun",
		Suggestions: []string{"--gres=gpu:1"},
		apply: func(o *Options, text string) error {
			o.Slurm = text
			if strings.TrimSpace(text) == "" {
				return errors.New("say what to ask Slurm for, such as --gres=gpu:1")
			}
			return nil
		},
	}, {
		Name: "failover", Placeholder: "RULE", Default: "same-model",
		Usage:       "which devices work may move to: same-model (and driver and cuBLAS), or any-model",
		Suggestions: []string{"same-model", "any-model"},
		apply:       applyFailover,
	}, {
		Name: "transfer", Placeholder: "MODE", Default: "auto",
		Usage:       "how memory moves between servers: staged (through the program), direct, or auto",
		Suggestions: []string{"auto", "staged", "direct"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.Transfer, err = settings.ParseTransfer(text)
			return err
		},
	}, {
		Name: "on-divergence", Placeholder: "ACTION", Default: "fail",
		Usage:       "when a replay differs from results already seen: fail or continue",
		Suggestions: []string{"fail", "continue"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.ContinueOnDivergence, err = settings.ParseDivergence(text)
			return err
		},
	}, {
		Name: "heartbeat-timeout", Placeholder: "DURATION", Default: "5s",
		Usage:       "replace a worker that is silent for this long",
		Suggestions: []string{"1s", "5s", "30s"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.HeartbeatTimeout, err = settings.ParseTimeout(text)
			return err
		},
	}, {
		Name: "kernel-timeout", Placeholder: "DURATION", Default: "none",
		Usage:       "treat a kernel that runs for this long as hung",
		Suggestions: []string{"none", "10s", "1m"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.KernelTimeout, err = settings.ParseOptionalTimeout(text)
			return err
		},
	}, {
		Name: "recovery-timeout", Placeholder: "DURATION", Default: "10m",
		Usage:       "give up on a lost device after this long",
		Suggestions: []string{"1m", "10m", "1h"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.RecoveryTimeout, err = settings.ParseTimeout(text)
			return err
		},
	}, {
		Name: "mtbf", Placeholder: "DURATION", Default: "24h",
		Usage:       "the expected time between faults, from which --checkpoint auto picks its interval",
		Suggestions: []string{"1h", "24h", "7d"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.MTBF, err = settings.ParseTimeout(text)
			return err
		},
	}, {
		Name: "max-replay", Placeholder: "DURATION", Default: "5m",
		Usage:       "the most work that --checkpoint auto leaves to be replayed",
		Suggestions: []string{"10s", "1m", "5m"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.MaxReplay, err = settings.ParseTimeout(text)
			return err
		},
	}, {
		Name: "memory", Placeholder: "SIZE",
		Usage:       "host memory for each process's journal and checkpoints (default: a quarter of what is usable)",
		Suggestions: []string{"512MiB", "4GiB"},
		apply: func(o *Options, text string) (err error) {
			o.Settings.Memory, err = settings.ParseMemory(text)
			return err
		},
	}, {
		Name: "scratch", Placeholder: "DIR",
		Usage: "where the journal and checkpoints go beyond --memory (default: a temporary folder on a disk)",
		apply: applyScratch,
	}}
}

// ParseOptions reads each flag's given values or, if none were given, the flag's variable unless that is empty.
func ParseOptions(given func(flag string) []string, getenv func(string) string) (Options, error) {
	options := Options{Settings: settings.Default()}
	options.Settings.Memory, options.Settings.Scratch = defaultMemory(), defaultScratch(getenv)
	var err error
	options.Settings.Without, err = settings.ParseSavings(getenv(settings.WithoutVariable))
	if err != nil {
		return Options{}, fmt.Errorf("cannot use %s: %w", settings.WithoutVariable, err)
	}
	for _, flag := range Flags() {
		source, values := "--"+flag.Name, given(flag.Name)
		if value := getenv(flag.Variable()); len(values) == 0 && value != "" {
			source, values = flag.Variable(), []string{value}
		}
		for _, text := range values {
			if key.ContainsLabelled(text) {
				return Options{}, fmt.Errorf("cannot use %s: %w", source, key.ErrInline)
			}
			if err := flag.apply(&options, text); err != nil {
				return Options{}, fmt.Errorf("cannot use %s %q: %w", source, text, err)
			}
		}
	}
	return options, cmp.Or(options.checkFleet(), options.checkProtection())
}
