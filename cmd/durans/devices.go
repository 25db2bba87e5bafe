package main

import (
	"cmp"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"durans/internal/base/layout"
	"durans/internal/cli/devices"
	"durans/internal/cli/doctor"
	"durans/internal/cli/output"
	"durans/internal/coordinator/run"
)

func devicesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the devices that a protected program sees, and their health",
		Long: `List the devices that a program sees under ` + "`durans run`" + `, with their health and the
detectors that watch them for hardware errors. With --server or --standby, it
lists the devices of those machines, which run ` + "`durans serve`" + `.

A GPU that both CUDA and OpenCL show is listed once for each. Under the table
are the cuBLAS, cuDNN and cuobjdump that workers find, apart from a program's own.

A device that has reported a serious error is in quarantine: Durans gives it no
work. --lift ends a quarantine on this machine.`,
		Example: `  durans devices
  durans devices --json | jq -r '.devices[].name'
  durans devices --server gpu3 --standby gpu4 --key cluster.key
  durans devices --lift 0.1`,
	}
	lift := command.Flags().String("lift", "", "first end the quarantine of the device with this `ID`, UUID or PCI address")
	flags := addFleetFlags(command, "server", "standby", "key", "api", "cuda-libs")
	var fleet doctor.Fleet
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		switch {
		case !command.Flags().Changed("lift"):
			fleet, err = flags.parse()
		case flags.anyGiven(serverFlags...):
			err = errors.New("--lift is for this machine's devices; run it on the server, as the server's user")
		default:
			fleet.Options, err = flags.parseOnly(run.APIFlags...)
		}
		return err
	}
	return printing(command, func(asJSON bool) error {
		files, err := layout.Find()
		if err != nil {
			return err
		}
		machine := devices.Machine{APIs: deviceAPIs.Only(fleet.APIs), Files: files, Env: fleet.UserEnvironment()}
		var list []devices.Device
		switch {
		case command.Flags().Changed("lift"):
			list, err = machine.Lift(*lift, output.Say)
		case len(fleet.Servers)+len(fleet.Standbys) > 0:
			list, err = devices.Join(machine.APIs, machine.ExamineServers(fleet.Options, output.Say))
		default:
			list, err = machine.Examine(output.Say)
		}
		switch { // the devices of the servers that answered are listed even if another did not
		case len(list) == 0 && err != nil:
			return err
		case asJSON:
			return cmp.Or(output.JSON(map[string]any{"devices": list}), err)
		}
		return cmp.Or(devices.Print(os.Stdout, list), err)
	})
}
