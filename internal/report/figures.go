package report

import (
	"cmp"
	"maps"
	"slices"

	"durans/internal/inject/store"
	"durans/internal/inject/trial"
)

// fewRuns is the number of runs below which a line's rate is too unsure to colour it.
const fewRuns = 5

// rate is a share of some runs, with its 95% interval.
type rate struct {
	Name             string
	Hits             int
	Share, Low, High float64
}

func newRate(name string, hits, runs int) rate {
	low, high := store.Wilson(hits, runs)
	return rate{name, hits, float64(hits) / float64(max(runs, 1)), low, high}
}

// rates returns a tally's four, in the order in which bars are stacked: SDC first, so that its interval can be drawn from the base.
func rates(t store.Tally) (list []rate) {
	for _, class := range []trial.Class{trial.SDC, trial.Crash, trial.Hang, trial.Masked} {
		list = append(list, newRate(string(class), t.Count(class), t.Runs))
	}
	return list
}

// causes returns the commonest first, as shares of all runs.
func causes(t store.Tally) (list []rate) {
	for _, cause := range slices.Sorted(maps.Keys(t.Causes)) {
		list = append(list, newRate(cause, t.Causes[cause], t.Runs))
	}
	slices.SortStableFunc(list, func(a, b rate) int { return cmp.Compare(b.Hits, a.Hits) })
	return list
}

// chart is a small histogram.
type chart struct {
	Title string
	Bars  []rate
}

func (r *Report) charts(k *Kernel) []chart {
	histogram := func(title string, names []string, counts []int) chart {
		c := chart{Title: title}
		for i, n := range counts {
			c.Bars = append(c.Bars, newRate(names[i], n, k.Spread.Runs))
		}
		return c
	}
	var charts []chart
	if len(k.Patterns) > 0 {
		c := chart{Title: "Pattern"}
		for _, pattern := range Patterns {
			c.Bars = append(c.Bars, newRate(string(pattern), k.Patterns[pattern], k.Spread.Runs))
		}
		charts = append(charts, c)
	}
	if r.Rule.Type == "" {
		return append(charts, histogram("Wrong bytes", wrongBins[:], k.Spread.Wrong[:]))
	}
	return append(charts, histogram("Wrong elements", wrongBins[:], k.Spread.Wrong[:]), histogram("Largest relative error", errorBins[:], k.Spread.Errors[:]))
}

// shade is how a line of source is coloured.
type shade struct {
	// Strong is for the margin, and Pale for behind the text.
	Strong, Pale string
	Few          bool
}

func shadeOf(t store.Tally) shade {
	share := float64(t.SDC) / float64(max(t.Runs, 1))
	return shade{Shade(share), Shade(share * 0.42), t.Runs < fewRuns}
}
