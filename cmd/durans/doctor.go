package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"durans/internal/api"
	"durans/internal/base/layout"
	"durans/internal/base/prose"
	"durans/internal/cli/doctor"
	"durans/internal/cli/output"
)

func doctorCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "doctor",
		Short: "Check this machine and its servers, and say what is missing and how to get it",
		Long: `Check the installation, the OpenCL loader, drivers and devices, NVIDIA's libraries,
the settings and limits, and then that a small job of each API that has a device
survives the loss of the process that holds that device. It also checks each
machine that --server or --standby names, as for ` + "`durans run`" + `, and that a standby
has the same cuBLAS and cuDNN as the servers.

The exit status is 1 if there is a problem.`,
		Example: `  durans doctor
  srun --gres=gpu:1 durans doctor --json
  durans doctor --server gpu3 --standby gpu4 --key cluster.key`,
	}
	flags := addFleetFlags(command, fleetFlagNames...)
	var fleet doctor.Fleet
	command.PreRunE = func(*cobra.Command, []string) (err error) {
		fleet, err = flags.parse()
		if err != nil && !flags.anyGiven(fleetFlagNames...) { // a wrong variable is one of the findings
			fleet, err = doctor.Fleet{}, nil
		}
		return err
	}
	return printing(command, func(asJSON bool) error {
		files, err := layout.Find()
		if err != nil {
			return err
		}
		var checks []api.Check
		problems := doctor.Examine(deviceAPIs, files, fleet, func(check api.Check) {
			checks = append(checks, check)
			if !asJSON {
				fmt.Println(doctor.Line(check))
			}
		})
		if asJSON {
			err = output.JSON(map[string]any{"ok": problems == 0, "checks": checks})
		}
		if problems > 0 {
			return fmt.Errorf("found %s", prose.Count(problems, "problem"))
		}
		return err
	})
}
