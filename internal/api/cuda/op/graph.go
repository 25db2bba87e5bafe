package op

import (
	"durans/internal/base/wire"
	"durans/internal/protocol/command"
)

// Graph is work for one device that a GraphLaunch runs in order. A Change replaces its commands.
// The objects that the commands name need exist only at a launch, so they may be younger than the graph.
type Graph struct {
	Device command.ID
	// Commands has the payload of each Exec. None is a GraphLaunch.
	Commands [][]byte `json:"-"`
}

// GraphLaunch runs a Graph. It carries the commands that differ from the graph's, so that an update needs no Change.
type GraphLaunch struct {
	Graph command.ID
	// Count is how many commands run. Any beyond the graph's own must be among the Replacements.
	Count uint32
	// Replacements are in the order of their indices.
	Replacements []Replacement
}

// Replacement takes the place of one of a graph's commands, for one launch.
type Replacement struct {
	Index   uint32
	Payload []byte
}

// VerdictQuestion asks whether the driver or a library would take a command into a graph. Nothing runs, and the answer is only its status.
type VerdictQuestion struct {
	Device command.ID
	// Work is the payload of a Launch or a LibraryCall.
	Work []byte
}

// Append appends the payload to b.
func (l *GraphLaunch) Append(b []byte) []byte {
	b = wire.Uint32(wire.Uint64(append(b, byte(GraphWork)), uint64(l.Graph)), l.Count)
	b = wire.Uint32(b, uint32(len(l.Replacements)))
	for _, r := range l.Replacements {
		b = wire.Bytes(wire.Uint32(b, r.Index), r.Payload)
	}
	return b
}

// Decode is the reverse of Append. The replacements point into the payload.
func (l *GraphLaunch) Decode(payload []byte) error {
	r := readWork(payload, GraphWork)
	*l = GraphLaunch{Graph: command.ID(r.Uint64()), Count: r.Uint32()}
	for i := range r.Count(8) {
		next := Replacement{r.Uint32(), r.Bytes()}
		r.Require(next.Index < l.Count && (i == 0 || next.Index > l.Replacements[i-1].Index))
		l.Replacements = append(l.Replacements, next)
	}
	return r.Err()
}

// Commands returns what the launch runs, given the graph's commands. It reports false if one is missing.
func (l *GraphLaunch) Commands(graph [][]byte) ([][]byte, bool) {
	var commands [][]byte
	for rest := l.Replacements; uint32(len(commands)) < l.Count; {
		switch i := len(commands); {
		case len(rest) > 0 && rest[0].Index == uint32(i):
			commands = append(commands, rest[0].Payload)
			rest = rest[1:]
		case i < len(graph):
			commands = append(commands, graph[i])
		default:
			return nil, false
		}
	}
	return commands, true
}

func (g *Graph) appendCommands(b []byte) []byte {
	b = wire.Uint32(b, uint32(len(g.Commands)))
	for _, payload := range g.Commands {
		b = wire.Bytes(b, payload)
	}
	return b
}

func (g *Graph) readCommands(r *wire.Reader) {
	for range r.Count(4) {
		g.Commands = append(g.Commands, r.Bytes())
	}
}
