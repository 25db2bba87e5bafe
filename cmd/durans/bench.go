package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"durans/internal/bench"
	"durans/internal/layout"
)

func benchCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure what protection costs",
		Long: `Run programs and micro-benchmarks natively and under Durans, in turns, and compare
each with its target. This takes a few minutes, and needs an otherwise idle machine.

With --server, the micro-benchmarks run on a server, over the encrypted link, and
PoCL-Remote is measured beside them if it is installed.

Flags after -- go to ` + "`durans run`" + `. The exit status is 1 if any results differ;
a missed target does not change it.`,
		Example: `  durans bench --quick
  durans bench --only write,read --rounds 9 --json
  durans bench --only stencil -- --checkpoint sync
  durans bench --server loopback --quick
  durans bench --server gpu7:7473 --key FILE
  durans bench intervals --plot intervals.svg`,
	}
	only := onlyFlag(command, bench.Rows())
	interval := command.Flags().Duration("interval", 250*time.Millisecond, "also measure each ratio with checkpoints this often; 0 for not")
	remote := benchRemoteFlags(command)
	command.AddCommand(savingsCommand(), intervalsCommand(), scalingCommand(), injectStudyCommand(), predictStudyCommand(), transferCommand())
	return study(command, 5, func() error {
		if *interval < 0 {
			return errors.New("--interval cannot be negative")
		}
		if quick, _ := command.Flags().GetBool("quick"); (quick || remote.Server != "") && !command.Flags().Changed("interval") {
			*interval = 0
		}
		rows := bench.Rows()
		if remote.Server != "" {
			rows = bench.RemoteRows()
		}
		return cmp.Or(checkBenchRemote(command, *remote), bench.CheckNames(*only, rows))
	}, func(b *bench.Bench) (results, error) {
		if remote.Server != "" {
			return b.Remote(*remote, *only, *interval)
		}
		return b.Overhead(*only, *interval)
	})
}

func onlyFlag(command *cobra.Command, names []string) *[]string {
	only := command.Flags().StringSlice("only", nil, "measure only these `NAMES`: "+strings.Join(names, ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("only", cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
	return only
}

type results interface{ Print(io.Writer) error }

// study completes a command of `durans bench`. check looks for wrong usage in the command's own flags.
func study(command *cobra.Command, rounds int, check func() error, measure func(*bench.Bench) (results, error)) *cobra.Command {
	return studyOf(openBench, command, rounds, check, measure)
}

func openBench(files layout.Layout, device string, options bench.Options) (*bench.Bench, error) {
	return bench.New(files, device, options, os.Stderr)
}

// plotFlag adds --plot. The file is written after the results are printed, so that a wrong path does not lose them.
func plotFlag(command *cobra.Command, draw func() []byte) {
	path := command.Flags().String("plot", "", "draw the results in `FILE`, as SVG")
	command.PostRunE = func(*cobra.Command, []string) error {
		if *path == "" {
			return nil
		}
		if err := os.WriteFile(*path, draw(), 0o666); err != nil {
			return failure{fmt.Errorf("cannot write the plot: %w", err)}
		}
		return nil
	}
}

// studyOf is study with another way to make the Bench.
func studyOf(open func(layout.Layout, string, bench.Options) (*bench.Bench, error),
	command *cobra.Command, rounds int, check func() error, measure func(*bench.Bench) (results, error),
) *cobra.Command {
	var options bench.Options
	flags := command.Flags()
	flags.IntVar(&options.Rounds, "rounds", rounds, "run each side `N` times")
	flags.Float64Var(&options.Scale, "scale", 1, "multiply the length of every run by `FACTOR`")
	quick := flags.Bool("quick", false, "give rough figures soon: 2 rounds at scale 0.1")
	device := flags.String("device", "", "use this `ID` of those that durans devices lists (default the first)")
	command.Use += " [flags] [-- FLAGS OF RUN]"
	command.DisableFlagsInUseLine = true
	command.SuggestionsMinimumDistance = 2

	printing(command, func(asJSON bool) error {
		files, err := layout.Find()
		if err != nil {
			return err
		}
		b, err := open(files, *device, options)
		if err != nil {
			return err
		}
		result, err := measure(b)
		switch {
		case err != nil:
			return err
		case asJSON:
			return printJSON(result)
		}
		return result.Print(os.Stdout)
	})
	command.Args = func(_ *cobra.Command, args []string) error {
		if command.ArgsLenAtDash() != 0 && len(args) > 0 {
			return refuseUnknownCommand(command, args)
		}
		if *quick && !flags.Changed("rounds") {
			options.Rounds = 2
		}
		if *quick && !flags.Changed("scale") {
			options.Scale = 0.1
		}
		options.Flags = args
		return cmp.Or(options.Check(), checkRunFlags(args), check())
	}
	return command
}

// checkRunFlags finds at once what `durans run` would refuse, or would take for a program to run.
func checkRunFlags(args []string) error {
	run := runCommand()
	if err := run.ParseFlags(args); err != nil {
		return fmt.Errorf("after --: %w", err)
	}
	if run.Flags().NArg() > 0 || run.ArgsLenAtDash() >= 0 {
		return errors.New("only flags of `durans run` can follow --")
	}
	if run.Flags().Changed("events") {
		return errors.New("the benchmarks read the events themselves; leave out --events")
	}
	_, err := runOptions(run, func(string) string { return "" })
	return err
}
