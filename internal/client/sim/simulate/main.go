// Command simulate makes runs of package sim, for `make simulate`, and prints what they did.
package main

import (
	"bufio"
	"cmp"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"text/tabwriter"

	"durans/internal/client/sim"
)

func main() {
	first := flag.Uint64("seed", 1, "the first run's seed; each later run has the next")
	runs := flag.Uint64("runs", 1000, "how many runs to make")
	trace := flag.Bool("trace", false, "print all that happens")
	flag.Parse()
	debug.SetGCPercent(400)

	out := bufio.NewWriter(os.Stdout)
	var traceTo io.Writer
	threads := runtime.GOMAXPROCS(0)
	if *trace {
		traceTo, threads = out, 1
	}
	counts, failures := simulate(*first, *runs, threads, traceTo)
	printCounts(out, counts)
	for _, f := range failures[:min(len(failures), maxShown)] {
		fmt.Fprintf(out, "seed %d breaks a promise: %v\n", f.seed, f.violation)
	}
	if len(failures) > 0 {
		fmt.Fprintf(out, "%d of %d runs broke a promise. To see one: make simulate SEED=%d TRACE=1\n", len(failures), counts.Runs, failures[0].seed)
	} else {
		fmt.Fprintln(out, "No run broke a promise.")
	}
	if err := out.Flush(); err != nil || len(failures) > 0 {
		os.Exit(1)
	}
}

// maxShown is how many failing seeds are printed.
const maxShown = 20

type failure struct {
	seed      uint64
	violation error
}

// simulate shares the seeds among threads. What it returns does not depend on which thread made which run.
func simulate(first, runs uint64, threads int, trace io.Writer) (counts sim.Counts, failures []failure) {
	var taken atomic.Uint64
	var mu sync.Mutex
	var all sync.WaitGroup
	for range threads {
		all.Add(1)
		go func() {
			defer all.Done()
			var simulator sim.Simulator
			for n := taken.Add(1); n <= runs; n = taken.Add(1) {
				seed := first + n - 1
				result := simulator.Run(seed, trace)
				mu.Lock()
				counts.Add(result.Counts)
				if result.Violation != nil {
					failures = append(failures, failure{seed, result.Violation})
				}
				mu.Unlock()
			}
		}()
	}
	all.Wait()
	slices.SortFunc(failures, func(a, b failure) int { return cmp.Compare(a.seed, b.seed) })
	return counts, failures
}

func printCounts(out io.Writer, c sim.Counts) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprint(table, "faults during\t")
	for activity := range sim.Activities {
		fmt.Fprintf(table, "%v\t", activity)
	}
	for kind := range sim.FaultKinds {
		fmt.Fprintf(table, "\n%v\t", kind)
		for _, n := range c.Faults[kind] {
			fmt.Fprintf(table, "%d\t", n)
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // out keeps the error
	fmt.Fprintf(out, "%d runs had %d steps, %d ops and %d faults, with %d checkpoints, %d hashes, %d saved outputs, %d recoveries and %d migrations.\n",
		c.Runs, c.Steps, c.Ops, c.TotalFaults(), c.Checkpoints, c.Hashes, c.SavedOutputs, c.Recoveries, c.Migrations)
	fmt.Fprintf(out, "Of the trials of intervals, %d repeated, %d differed and %d were interrupted.\n", c.TrialsRepeated, c.TrialsDiffered, c.TrialsInterrupted)
	for reason := range sim.LossReasons {
		if n := c.Losses[reason]; n > 0 {
			fmt.Fprintf(out, "Work was given up, with a message, %d times for %v.\n", n, reason)
		}
	}
}
