// Package report sums up a campaign by kernel, instruction, bit and source line, and shows that as one HTML page.
package report

import (
	"cmp"
	"maps"
	"slices"

	"durans/internal/inject/store"
	"durans/internal/inject/trial"
	"durans/internal/kernel/fault"
)

// Report holds every figure of the page. Its size does not grow with the number of runs.
type Report struct {
	store.Plan
	Device string      `json:"device"`
	Total  store.Tally `json:"total"`
	// Pending counts the runs of an unfinished batch, which no figure includes.
	Pending int       `json:"pending"`
	Kernels []*Kernel `json:"kernels"`
	Classes []Class   `json:"classes"`
	Bits    []Bits    `json:"bits"`
}

// Kernel is all the builds of one name.
type Kernel struct {
	store.KernelSummary
	Classes  []Class    `json:"classes"`
	Spread   Spread     `json:"spread"`
	Listings []*Listing `json:"files"`

	classes tallies
}

// Class is the runs that struck one class of instruction.
type Class struct {
	Name fault.Class `json:"name"`
	store.Tally
}

// Bits is the runs that struck results of one class and width, or memory, by the bit within its element.
type Bits struct {
	Class   fault.Class   `json:"class"`
	Tallies []store.Tally `json:"bits"`
}

type tallies map[fault.Class]store.Tally

func (t tallies) add(class fault.Class, outcome trial.Outcome) {
	tally := t[class]
	tally.Add(outcome)
	t[class] = tally
}

func (t tallies) list() []Class {
	list := []Class{}
	for _, class := range slices.SortedFunc(maps.Keys(t), compareClasses) {
		list = append(list, Class{class, t[class]})
	}
	return list
}

func compareClasses(a, b fault.Class) int {
	return cmp.Or(slices.Index(fault.Classes, a)-slices.Index(fault.Classes, b), cmp.Compare(a, b))
}

// New sums up a campaign's fair runs.
func New(c *store.Campaign) *Report {
	r := &Report{Plan: c.Plan, Device: c.Profile.Device, Total: c.Total(), Pending: len(c.Pending), Kernels: []*Kernel{}, Bits: []Bits{}}
	named := map[string]*Kernel{}
	for _, summary := range c.Kernels() {
		named[summary.Name] = &Kernel{KernelSummary: summary, Listings: []*Listing{}, classes: tallies{}}
		r.Kernels = append(r.Kernels, named[summary.Name])
	}
	lines, classes := linesOfSites(c, named), tallies{}
	for _, run := range c.Runs {
		k, site := named[c.KernelOf(run).Name], c.SiteOf(run)
		if k == nil {
			continue
		}
		r.addBits(run, site)
		if site != nil {
			classes.add(site.Class, run.Outcome)
			k.classes.add(site.Class, run.Outcome)
			lines[site].Add(run.Outcome)
		}
		if run.Class == trial.SDC && run.Spread != nil {
			k.Spread.Add(run.ID, run.Spread)
		}
	}
	r.Classes = classes.list()
	slices.SortFunc(r.Bits, func(a, b Bits) int { return cmp.Or(compareClasses(a.Class, b.Class), len(a.Tallies)-len(b.Tallies)) })
	for _, k := range r.Kernels {
		k.Classes = k.classes.list()
		k.Spread.Finish()
		for _, listing := range k.Listings {
			listing.finish()
		}
	}
	return r
}

func linesOfSites(c *store.Campaign, named map[string]*Kernel) map[*fault.Site]*Line {
	lines := map[*fault.Site]*Line{}
	for i, executions := range c.Executions() {
		build := &c.Profile.Kernels[i]
		k := named[build.Name]
		if k == nil {
			continue
		}
		for j, site := range build.Sites {
			line := k.listing(site.File, build.Files[site.File]).line(max(site.Line, 0))
			line.Executed += executions[j]
			lines[&build.Sites[j]] = line
		}
	}
	return lines
}

func (r *Report) addBits(run store.Run, site *fault.Site) {
	class, width := fault.Class(fault.Memory), 8
	if site != nil {
		class, width = site.Class, site.ElementBits
	}
	if run.Fault.Kind == fault.Random || run.Fault.Kind == fault.Zero || width < 1 || width > 64 {
		return
	}
	i := slices.IndexFunc(r.Bits, func(b Bits) bool { return b.Class == class && len(b.Tallies) == width })
	if i < 0 {
		i, r.Bits = len(r.Bits), append(r.Bits, Bits{class, make([]store.Tally, width)})
	}
	first, second := run.Fault.Bit%width, run.Fault.Bit2%width
	r.Bits[i].Tallies[first].Add(run.Outcome)
	if run.Fault.Kind == fault.TwoBits && second != first {
		r.Bits[i].Tallies[second].Add(run.Outcome)
	}
}
