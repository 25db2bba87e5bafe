package route

import (
	"cmp"
	"slices"
	"sync"

	"durans/internal/key"
)

// Local stands for this machine wherever a server's address can.
const Local = "local"

// Fleet says which servers a run uses. A site is the work that began on one of them. Any goroutine may call it.
type Fleet interface {
	Key() key.Key
	// Homes has the first server of each site.
	Homes() []string
	// Candidates returns where a site's work may go now, the best first, or why there is nowhere yet. It never waits.
	Candidates(site int) ([]string, error)
	// Shun says that a server is lost, or is draining.
	Shun(address string)
	// Distrust says that a server keeps refusing workers, or gives ones of no use. It is repeated while that lasts, and never waits.
	Distrust(address string)
	Close()
}

// Fixed is the Fleet of servers that the user has named. A site may use its home and any standby.
type Fixed struct {
	key             key.Key
	homes, standbys []string

	mu      sync.Mutex
	shunned map[string]int // the later, the greater
	shuns   int
}

// NewFixed takes no homes to mean this machine.
func NewFixed(k key.Key, homes, standbys []string) *Fixed {
	if len(homes) == 0 {
		homes = []string{Local}
	}
	return &Fixed{key: k, homes: homes, standbys: standbys, shunned: map[string]int{}}
}

// Key implements Fleet.
func (f *Fixed) Key() key.Key { return f.key }

// Homes implements Fleet.
func (f *Fixed) Homes() []string { return f.homes }

// Candidates implements Fleet. Each site begins at another standby, and a server that has been lost comes last.
func (f *Fixed) Candidates(site int) ([]string, error) {
	all := []string{f.homes[site]}
	for i := range f.standbys {
		if standby := f.standbys[(site+i)%len(f.standbys)]; standby != all[0] {
			all = append(all, standby)
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(f.shunned[a], f.shunned[b]) })
	return all, nil
}

// Shun implements Fleet.
func (f *Fixed) Shun(address string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.shuns++
	f.shunned[address] = f.shuns
}

// Distrust implements Fleet. The route tries the standbys by itself.
func (f *Fixed) Distrust(string) {}

// Close implements Fleet.
func (f *Fixed) Close() {}
