package command

// Ordering is what a kernel's code says about whether its result depends on the order in which its work-items run.
type Ordering uint8

// The orderings, from the least suspect to the most.
const (
	// NoAtomics is code in which nothing suggests that the order matters. A race in such code shows only when the kernel runs.
	NoAtomics Ordering = iota
	// CommutingAtomics is code whose atomics are all integer updates that commute, and that ignores their old values, as in a histogram.
	CommutingAtomics
	// Unreadable is code that could not be examined, such as a binary, and so may have any atomics.
	// It is also code that stores at addresses which it does not show to be apart, or whose blocks take tickets from a counter.
	Unreadable
	// OrderedAtomics is code with an atomic whose effect can depend on the order: an exchange, a
	// floating-point update, or any whose old value is used, as in a compaction.
	OrderedAtomics
)
