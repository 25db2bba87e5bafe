package cudnn

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"durans/internal/api/cuda/abi/dnn"
)

// engine is one of the ways in which the stand-in runs any graph.
type engine struct {
	numericalNotes, behaviorNotes []int
	knobs                         []knobRange
	// workspace is the bytes that the engine needs, apart from those for its knobs.
	workspace int
	// neverBuilds makes every plan fail, as one does whose kernel turns out not to fit the device.
	neverBuilds bool
}

type knobRange struct{ kind, least, most int }

type knob struct{ kind, value int }

// The indices of the engines.
const (
	plainEngine = iota
	atomicEngine
	tensorCoreEngine
	compiledEngine
	unbuildableEngine
)

var engines = []engine{
	plainEngine: {},
	atomicEngine: {
		numericalNotes: []int{dnn.CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
		knobs:          []knobRange{{dnn.CUDNN_KNOB_TYPE_SPLIT_K_SLC, -1, 8}},
	},
	tensorCoreEngine: {
		numericalNotes: []int{dnn.CUDNN_NUMERICAL_NOTE_TENSOR_CORE},
		knobs:          []knobRange{{dnn.CUDNN_KNOB_TYPE_TILE_SIZE, 0, 3}, {dnn.CUDNN_KNOB_TYPE_STAGES, 2, 4}},
		workspace:      1024,
	},
	compiledEngine: {
		numericalNotes: []int{dnn.CUDNN_NUMERICAL_NOTE_TENSOR_CORE, dnn.CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS},
		behaviorNotes:  []int{dnn.CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION},
		workspace:      4096,
	},
	unbuildableEngine: {neverBuilds: true},
}

// workspacePerKnob is the bytes that each knob adds to a configuration's workspace.
const workspacePerKnob = 128

func (e engine) repeats() bool {
	return !slices.Contains(e.numericalNotes, dnn.CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC)
}

// proposal is a result of a heuristic.
type proposal struct {
	engine int
	knobs  []knob
}

// proposals returns a heuristic's results.
func (c *call) proposals(mode int) []proposal {
	atomic := proposal{atomicEngine, []knob{{dnn.CUDNN_KNOB_TYPE_SPLIT_K_SLC, -1}}}
	list := []proposal{
		{unbuildableEngine, nil},
		{tensorCoreEngine, []knob{{dnn.CUDNN_KNOB_TYPE_TILE_SIZE, 2}, {dnn.CUDNN_KNOB_TYPE_STAGES, 3}}},
		{tensorCoreEngine, []knob{{dnn.CUDNN_KNOB_TYPE_TILE_SIZE, 1}, {dnn.CUDNN_KNOB_TYPE_STAGES, 4}}},
		{compiledEngine, nil},
		{plainEngine, nil},
	}
	if mode == dnn.CUDNN_HEUR_MODE_FALLBACK {
		list = []proposal{{plainEngine, nil}}
	}
	return ranked(c, list, []proposal{atomic})
}

// ranked orders the choices of a heuristic as the settings ask.
func ranked[T any](c *call, repeating, atomic []T) []T {
	settings := c.Settings()
	if settings.MovingHeuristics {
		rand.New(rand.NewPCG(settings.Seed, 0)).Shuffle(len(repeating), func(i, j int) { repeating[i], repeating[j] = repeating[j], repeating[i] })
	}
	switch {
	case settings.CuDNNAtomics == "only" && len(atomic) > 0:
		return atomic
	case settings.CuDNNAtomics == "first":
		return append(atomic, repeating...)
	}
	return append(repeating, atomic...)
}

func graphOfEngine(d *descriptor) *descriptor {
	return d.child(dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH, dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
}

func finalizeEngine(d *descriptor) {
	graph, index := graphOfEngine(d), d.number(dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX)
	require(index >= 0 && index < len(engines), dnn.CUDNN_STATUS_BAD_PARAM, "there is no engine %d", index)
	var knobs, layouts []*descriptor
	for _, k := range engines[index].knobs {
		knobs = append(knobs, finalized(dnn.CUDNN_BACKEND_KNOB_INFO_DESCRIPTOR, map[int32]attribute{
			dnn.CUDNN_ATTR_KNOB_INFO_TYPE:          words(dnn.CUDNN_TYPE_KNOB_TYPE, k.kind),
			dnn.CUDNN_ATTR_KNOB_INFO_MINIMUM_VALUE: words(dnn.CUDNN_TYPE_INT64, k.least),
			dnn.CUDNN_ATTR_KNOB_INFO_MAXIMUM_VALUE: words(dnn.CUDNN_TYPE_INT64, k.most),
			dnn.CUDNN_ATTR_KNOB_INFO_STRIDE:        words(dnn.CUDNN_TYPE_INT64, 1),
		}))
	}
	for _, a := range argumentsOf(graph) {
		layouts = append(layouts, finalized(dnn.CUDNN_BACKEND_LAYOUT_INFO_DESCRIPTOR, map[int32]attribute{
			dnn.CUDNN_ATTR_LAYOUT_INFO_TENSOR_UID: words(dnn.CUDNN_TYPE_INT64, a.uid()),
			dnn.CUDNN_ATTR_LAYOUT_INFO_TYPES:      words(dnn.CUDNN_TYPE_LAYOUT_TYPE, dnn.CUDNN_LAYOUT_TYPE_PREFERRED_NHWC),
		}))
	}
	d.attributes[dnn.CUDNN_ATTR_ENGINE_KNOB_INFO] = descriptors(knobs...)
	d.attributes[dnn.CUDNN_ATTR_ENGINE_LAYOUT_INFO] = descriptors(layouts...)
	d.attributes[dnn.CUDNN_ATTR_ENGINE_NUMERICAL_NOTE] = words(dnn.CUDNN_TYPE_NUMERICAL_NOTE, engines[index].numericalNotes...)
	d.attributes[dnn.CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE] = words(dnn.CUDNN_TYPE_BEHAVIOR_NOTE, engines[index].behaviorNotes...)
}

func knobOf(choice *descriptor) knob {
	return knob{choice.number(dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE), choice.number(dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE)}
}

// configOf returns what a configuration has chosen, and its graph.
func configOf(d *descriptor) (proposal, *descriptor) {
	chosen := d.child(dnn.CUDNN_ATTR_ENGINECFG_ENGINE, dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR)
	p := proposal{engine: chosen.number(dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX)}
	for _, choice := range d.attributes[dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES].descriptors {
		p.knobs = append(p.knobs, knobOf(choice))
	}
	return p, graphOfEngine(chosen)
}

func (p proposal) workspace() int { return engines[p.engine].workspace + workspacePerKnob*len(p.knobs) }

func finalizeConfig(d *descriptor) {
	p, _ := configOf(d)
	for _, k := range p.knobs {
		fits := func(r knobRange) bool { return r.kind == k.kind && k.value >= r.least && k.value <= r.most }
		require(slices.ContainsFunc(engines[p.engine].knobs, fits), dnn.CUDNN_STATUS_NOT_SUPPORTED, "engine %d cannot have %d for knob %d", p.engine, k.value, k.kind)
	}
	d.attributes[dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES] = descriptors(d.attributes[dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES].descriptors...)
	d.attributes[dnn.CUDNN_ATTR_ENGINECFG_INTERMEDIATE_INFO] = descriptors()
	d.attributes[dnn.CUDNN_ATTR_ENGINECFG_WORKSPACE_SIZE] = words(dnn.CUDNN_TYPE_INT64, p.workspace())
	d.attributes[dnn.CUDNN_ATTR_ENGINECFG_SHARED_MEMORY_USED] = words(dnn.CUDNN_TYPE_INT32, 0)
}

func (c *call) finalizeHeuristic(d *descriptor) {
	graph := d.child(dnn.CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, dnn.CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
	var results []*descriptor
	for _, p := range c.proposals(d.number(dnn.CUDNN_ATTR_ENGINEHEUR_MODE)) {
		chosen := finalized(dnn.CUDNN_BACKEND_ENGINE_DESCRIPTOR, map[int32]attribute{
			dnn.CUDNN_ATTR_ENGINE_OPERATION_GRAPH: descriptors(graph),
			dnn.CUDNN_ATTR_ENGINE_GLOBAL_INDEX:    words(dnn.CUDNN_TYPE_INT64, p.engine),
		})
		if target, ok := d.attributes[dnn.CUDNN_ATTR_ENGINEHEUR_SM_COUNT_TARGET]; ok {
			chosen.attributes[dnn.CUDNN_ATTR_ENGINE_SM_COUNT_TARGET] = target
		}
		if properties, ok := d.attributes[dnn.CUDNN_ATTR_ENGINEHEUR_DEVICEPROP]; ok {
			chosen.attributes[dnn.CUDNN_ATTR_ENGINE_DEVICEPROP] = properties
		}
		finalizeEngine(chosen)
		var choices []*descriptor
		for _, k := range p.knobs {
			choices = append(choices, finalized(dnn.CUDNN_BACKEND_KNOB_CHOICE_DESCRIPTOR, map[int32]attribute{
				dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_TYPE:  words(dnn.CUDNN_TYPE_KNOB_TYPE, k.kind),
				dnn.CUDNN_ATTR_KNOB_CHOICE_KNOB_VALUE: words(dnn.CUDNN_TYPE_INT64, k.value),
			}))
		}
		config := finalized(dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, map[int32]attribute{
			dnn.CUDNN_ATTR_ENGINECFG_ENGINE:       descriptors(chosen),
			dnn.CUDNN_ATTR_ENGINECFG_KNOB_CHOICES: descriptors(choices...),
		})
		finalizeConfig(config)
		results = append(results, config)
	}
	d.attributes[dnn.CUDNN_ATTR_ENGINEHEUR_RESULTS] = descriptors(results...)
}

func planOf(d *descriptor) (proposal, *descriptor) {
	return configOf(d.child(dnn.CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, dnn.CUDNN_BACKEND_ENGINECFG_DESCRIPTOR))
}

func (c *call) finalizePlan(d *descriptor) {
	p, graph := planOf(d)
	require(!engines[p.engine].neverBuilds, dnn.CUDNN_STATUS_NOT_SUPPORTED_SHARED_MEMORY_INSUFFICIENT, "engine %d does not fit the device", p.engine)
	require(c.Opaque() || canCompute(graph), dnn.CUDNN_STATUS_NOT_SUPPORTED_GRAPH_PATTERN, "the stand-in runs this graph only in opaque mode")
	d.attributes[dnn.CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE] = words(dnn.CUDNN_TYPE_INT64, p.workspace())
	d.attributes[dnn.CUDNN_ATTR_EXECUTION_PLAN_JSON_REPRESENTATION] = text(fmt.Sprintf(`{"engineId": %d, "knobs": "%v"}`, p.engine, p.knobs))
}
