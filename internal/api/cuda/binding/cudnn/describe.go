package cudnn

import (
	"errors"
	"slices"

	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/binding"
)

// This file turns the descriptors that the library gives, such as the results of a heuristic, into nodes for the client.

// field is an attribute that holds values, with the most elements that it can have.
type field struct {
	name, kind int32
	room       int
}

// listRoom is more than the number of notes, layouts or tensors in any of the library's lists.
const listRoom = 256

var (
	engineIndex    = field{dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX, dnn.CUDNN_TYPE_INT64, 1}
	numericalNotes = field{dnn.CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, dnn.CUDNN_TYPE_NUMERICAL_NOTE, listRoom}
	behaviorNotes  = field{dnn.CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, dnn.CUDNN_TYPE_BEHAVIOR_NOTE, listRoom}
	workspaceSize  = field{dnn.CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, dnn.CUDNN_TYPE_INT64, 1}
)

// lists has the attributes that hold descriptors of plain values, with those descriptors' type and fields.
var lists = map[int32]struct {
	kind   int32
	fields []field
}{
	dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES: {dnn.CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, []field{
		{dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE, dnn.CUDNN_TYPE_KNOB_TYPE, 1},
		{dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE, dnn.CUDNN_TYPE_INT64, 1},
	}},
	dnn.CUDNN_ATTR_ENGINE_KNOB_INFO: {dnn.CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, []field{
		{dnn.CUDNN_ATTR_KNOB_INFO_TYPE, dnn.CUDNN_TYPE_KNOB_TYPE, 1},
		{dnn.CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE, dnn.CUDNN_TYPE_INT64, 1},
		{dnn.CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE, dnn.CUDNN_TYPE_INT64, 1},
		{dnn.CUDNN_ATTR_KNOB_INFO_STRIDE, dnn.CUDNN_TYPE_INT64, 1},
	}},
	dnn.CUDNN_ATTR_ENGINE_LAYOUT_INFO: {dnn.CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR, []field{
		{dnn.CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID, dnn.CUDNN_TYPE_INT64, 1},
		{dnn.CUDNN_ATTR_LAYOUT_INFO_TYPES, dnn.CUDNN_TYPE_LAYOUT_TYPE, listRoom},
	}},
	dnn.CUDNN_ATTR_ENGINECFG_INTERMEDIATE_INFO: {dnn.CUDNN_BACKEND_INTERMEDIATE_INFO_DESCRIPTOR, []field{
		{dnn.CUDNN_ATTR_INTERMEDIATE_INFO_UNIQUE_ID, dnn.CUDNN_TYPE_INT64, 1},
		{dnn.CUDNN_ATTR_INTERMEDIATE_INFO_SIZE, dnn.CUDNN_TYPE_INT64, 1},
	}},
}

// describer adds nodes to a question's tree.
type describer struct {
	scratch descriptors
	tree    tree
	asked   int // how many of the tree's nodes are the question's
}

func newDescriber(b *backend, question tree) *describer {
	return &describer{scratch: descriptors{backend: b}, tree: slices.Clip(question), asked: len(question)}
}

// added returns the start of an answer.
func (d *describer) added() []byte { return d.tree[d.asked:].append(nil) }

func (d *describer) add(n node) uint64 {
	d.tree = append(d.tree, n)
	return uint64(len(d.tree) - 1)
}

func (b *backend) read(from descriptor, f field) (attribute, error) {
	a, _, err := b.getValues(from, f.name, f.kind, f.room)
	return a, err
}

// readSetting is read for an attribute that a worker will have to set.
func (b *backend) readSetting(from descriptor, f field) (attribute, error) {
	a, err := b.read(from, f)
	a.learned = false
	return a, err
}

func references(name int32, indices ...uint64) attribute {
	return attribute{name: name, kind: dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR, words: indices}
}

// list describes the descriptors in an attribute. An attribute that is not in lists holds only what the program has set, and it has set nothing.
func (d *describer) list(from descriptor, name int32) (attribute, error) {
	result := references(name)
	items, known := lists[name]
	if !known {
		return result, nil
	}
	found, err := d.scratch.getDescriptors(from, name, items.kind)
	if err != nil {
		return result, err
	}
	for _, item := range found {
		n := node{kind: items.kind}
		for _, f := range items.fields {
			a, err := d.scratch.backend.readSetting(item, f)
			if err != nil {
				return result, err
			}
			n.attributes = append(n.attributes, a)
		}
		result.words = append(result.words, d.add(n))
	}
	return result, nil
}

// inheritedByEngines has the attributes of a heuristic that its engines have too, with their names there.
var inheritedByEngines = map[int32]int32{
	dnn.CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:         dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH,
	dnn.CUDNN_ATTR_ENGINEHEUR_SM_COUNT_TARGET:         dnn.CUDNN_ATTR_ENGINE_SM_COUNT_TARGET,
	dnn.CUDNN_ATTR_ENGINEHEUR_DEVICEPROP:              dnn.CUDNN_ATTR_ENGINE_DEVICEPROP,
	dnn.CUDNN_ATTR_ENGINE_SM_COUNT_TARGET:             dnn.CUDNN_ATTR_ENGINE_SM_COUNT_TARGET,
	dnn.CUDNN_ATTR_ENGINE_DISABLE_CLUSTER_COOPERATIVE: dnn.CUDNN_ATTR_ENGINE_DISABLE_CLUSTER_COOPERATIVE,
}

// results describes the configurations that the question's root, a heuristic, proposes. Each becomes an engine's index and its knobs,
// from which any worker builds the same plan. The library's order is kept, except that those which repeat come first if they are preferred.
func (d *describer) results(heuristic descriptor, preferRepeating bool) (attribute, error) {
	var inherited []attribute
	for _, a := range d.tree[d.asked-1].attributes {
		if name, ok := inheritedByEngines[a.name]; ok {
			a.name = name
			inherited = append(inherited, a)
		}
	}
	configs, err := d.scratch.getDescriptors(heuristic, dnn.CUDNN_ATTR_ENGINEHEUR_RESULTS, dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR)
	if err != nil {
		return attribute{}, err
	}
	var first, others []uint64
	for _, config := range configs {
		engine, err := d.engineOf(config, inherited)
		if err != nil {
			return attribute{}, err
		}
		knobs, err := d.list(config, dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES)
		if err != nil {
			return attribute{}, err
		}
		knobs.learned = len(knobs.words) == 0 // an empty list is left unset
		index := d.add(node{dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, []attribute{references(dnn.CUDNN_ATTR_ENGINECFG_ENGINE, d.add(engine)), knobs}})
		if preferRepeating && mayDiffer(engine.find(numericalNotes.name, numericalNotes.kind)) {
			others = append(others, index)
		} else {
			first = append(first, index)
		}
	}
	results := references(dnn.CUDNN_ATTR_ENGINEHEUR_RESULTS, append(first, others...)...)
	results.learned = true
	return results, nil
}

func mayDiffer(notes []uint64) bool {
	return slices.Contains(notes, dnn.CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)
}

// engineOf describes a configuration's engine, with the notes that a program filters by.
func (d *describer) engineOf(config descriptor, inherited []attribute) (node, error) {
	b := d.scratch.backend
	engines, err := d.scratch.getSome(config, dnn.CUDNN_ATTR_ENGINECFG_ENGINE, dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1)
	if err != nil {
		return node{}, err
	}
	if len(engines) == 0 {
		return node{}, &binding.Refusal{Status: dnn.CUDNN_STATUS_INTERNAL_ERROR, Text: "cuDNN's heuristic gave a configuration with no engine"}
	}
	index, indexErr := b.readSetting(engines[0], engineIndex)
	numerical, numericalErr := b.read(engines[0], numericalNotes)
	behavior, behaviorErr := b.read(engines[0], behaviorNotes)
	engine := node{dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR, append(slices.Clip(inherited), index, numerical, behavior)}
	return engine, errors.Join(indexErr, numericalErr, behaviorErr)
}
