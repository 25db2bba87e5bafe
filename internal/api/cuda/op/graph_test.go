package op

import (
	"bytes"
	"slices"
	"testing"
)

func TestALaunchReplacesSomeOfItsGraphsCommands(t *testing.T) {
	spec, err := DecodeSpec(Spec{Graph: &Graph{Device: 3, Commands: [][]byte{{1}, {2, 2}}}}.Encode())
	if err != nil {
		t.Fatal(err)
	}
	sent := GraphLaunch{Graph: 4, Count: 3, Replacements: []Replacement{{0, []byte{7}}, {2, []byte{8}}}}
	var l GraphLaunch
	if err := l.Decode(sent.Append(nil)); err != nil {
		t.Fatal(err)
	}
	if got, ok := l.Commands(spec.Graph.Commands); !ok || !slices.EqualFunc(got, [][]byte{{7}, {2, 2}, {8}}, bytes.Equal) {
		t.Errorf("the launch runs %v", got)
	}
	if got, ok := l.Commands(nil); ok {
		t.Errorf("the launch runs %v, although its graph lacks the second command", got)
	}
}

func FuzzGraphLaunch(f *testing.F) {
	f.Add((&GraphLaunch{Graph: 4, Count: 2, Replacements: []Replacement{{1, []byte{7}}}}).Append(nil))
	f.Fuzz(func(t *testing.T, payload []byte) {
		var l GraphLaunch
		if l.Decode(payload) != nil {
			return
		}
		if !bytes.HasPrefix(payload, l.Append(nil)) {
			t.Errorf("%+v does not encode as it was read", l)
		}
		if commands, ok := l.Commands([][]byte{{1}, {2}}); ok && len(commands) != int(l.Count) {
			t.Errorf("%+v runs %d commands", l, len(commands))
		}
	})
}
