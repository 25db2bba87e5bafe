package main

import (
	"os"

	"github.com/spf13/cobra"

	"durans/internal/devices"
	"durans/internal/layout"
)

func devicesCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "devices",
		Short: "List the devices that a protected program sees, and their health",
		Example: `  durans devices
  durans devices --json | jq -r '.devices[].name'
  durans devices --lift 0.1`,
	}
	lift := command.Flags().String("lift", "", "first end the quarantine of the device with this `ID`, UUID or PCI address")
	return printing(command, func(asJSON bool) error {
		files, err := layout.Find()
		if err != nil {
			return err
		}
		var list []devices.Device
		if command.Flags().Changed("lift") {
			list, err = devices.Lift(files, *lift, sayText)
		} else {
			list, err = devices.Examine(files, sayText)
		}
		if err != nil {
			return err
		}
		if asJSON {
			return printJSON(map[string]any{"devices": list})
		}
		return devices.Print(os.Stdout, list)
	})
}
