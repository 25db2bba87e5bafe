package main

import (
	"github.com/spf13/cobra"

	"durans/internal/layout"
	"durans/internal/slurm"
)

func slurmNodeCommand() *cobra.Command {
	return &cobra.Command{
		Use:    slurm.NodeCommand,
		Short:  "Serve a node's granted devices to `durans run --slurm`",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			files, err := layout.Find()
			if err == nil {
				err = slurm.RunNode(files)
			}
			if err != nil {
				return failure{err}
			}
			return nil
		},
	}
}
