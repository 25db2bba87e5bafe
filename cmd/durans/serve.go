package main

import (
	"log/slog"
	"os"
	"os/signal"
	"strconv"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"durans/internal/base/layout"
	"durans/internal/coordinator/run"
	"durans/internal/node/daemon"
	"durans/internal/node/health"
	"durans/internal/protocol/settings"
	"durans/internal/transport/keyfile"
	"durans/internal/transport/remote"
)

func serveCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "serve --key FILE [flags]",
		Short: "Share this machine's devices over the network",
		Long: `Share this machine's devices with whoever holds the key, over TLS 1.3.
A key holder can run any code here, as this user.

It logs JSON Lines to standard error. A client is a process of a program that
uses this server. SIGTERM or Ctrl-C moves each client to a server that its
` + "`durans run --standby`" + ` named, and then ends this server. A second signal ends
the server at once.

For PyTorch, give --cuda-libs a pip or conda environment like the program's. A
server never loads a library from a path that a client names.`,
		Example: `  durans keygen cluster.key
  durans serve --listen 0.0.0.0:7473 --key cluster.key
  durans run --server gpu3:7473 --key cluster.key -- ./simulate   # on another machine`,
		DisableFlagsInUseLine: true,
		Args:                  refuseArguments,
		ValidArgsFunction:     cobra.NoFileCompletions,
	}
	flags := command.Flags()
	flags.SortFlags = false
	file := keyFlag(command)
	listen := parsedFlag(command, "listen", "HOST[:PORT]", remote.DefaultAddress, "the one address to listen on", remote.ParseListen)
	devices := flags.String("devices", "", "share only this comma-separated `LIST` of IDs, UUIDs or PCI addresses (default: all)")
	apiFlags := addFleetFlags(command, run.APIFlags...)
	maxClients := parsedFlag(command, "max-clients", "N", strconv.Itoa(daemon.DefaultMaxClients), "refuse clients beyond this many", parseCount)
	memory := parsedFlag(command, "client-memory", "SIZE", "", "the most device memory that each client may allocate (default: no limit)", settings.ParseMemory)
	clientTimeout := timeoutFlag(command, "client-timeout", daemon.DefaultClientTimeout, "free the devices of a client whose machine is out of reach for this long")
	drainTimeout := timeoutFlag(command, "drain-timeout", daemon.DefaultDrainTimeout, "after SIGTERM, wait this long for programs to leave")
	metrics := parsedFlag(command, "metrics", "HOST:PORT", "", "serve Prometheus metrics there, at /metrics, in plain HTTP", remote.ParseListenWithPort)
	watts := wattsFlag(command, "with no meter, estimate this machine's energy from this power")

	command.RunE = func(*cobra.Command, []string) error {
		k, err := file.load()
		if err != nil {
			return err
		}
		power, err := watts()
		if err != nil {
			return err
		}
		options, err := apiFlags.parseOnly(run.APIFlags...)
		if err != nil {
			return err
		}
		config := daemon.Config{
			APIs: deviceAPIs.Only(options.APIs), Devices: *devices,
			Listen: *listen, Metrics: *metrics, Key: k, Env: options.UserEnvironment(), Quarantine: health.DefaultPath(),
			MaxClients: *maxClients, ClientMemory: *memory, ClientTimeout: *clientTimeout, DrainTimeout: *drainTimeout,
			Watts: power, Log: slog.New(slog.NewJSONHandler(os.Stderr, nil)),
		}
		if warning := keyfile.Exposure(file.path()); warning != "" {
			config.Log.Warn("key exposed", "text", warning)
		}
		if err := runServer(config); err != nil {
			return failure{err}
		}
		return nil
	}
	return command
}

// runServer returns when the server has been drained, or told twice to end.
func runServer(config daemon.Config) error {
	files, err := layout.Find()
	if err == nil {
		err = layout.Require(files.Worker)
	}
	if err != nil {
		return err
	}
	config.Worker = files.Worker
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE) // a log whose reader has gone must not end the server
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, unix.SIGTERM, unix.SIGINT)
	server, err := daemon.Start(config)
	if err != nil {
		return err
	}
	defer server.Close()
	for range 2 {
		select {
		case <-server.Done():
			return nil
		case <-signals:
			server.Terminate()
		}
	}
	return nil
}
