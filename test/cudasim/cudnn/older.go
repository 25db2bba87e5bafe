package cudnn

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"

	"durans/internal/api/cuda/abi/dnn"
	"durans/internal/api/cuda/table"
	"durans/test/cudasim/maths"
)

// older is a descriptor of the calls that are older than the graph backend. Its settings have the names of the parameters that gave them.
type older struct {
	kind     string
	settings map[string][]int
	dropout  *older // a recurrent network's
	states   uint64 // a dropout's
}

func (d *older) number(name string) int {
	require(len(d.settings[name]) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "the %s has not been set", d.kind)
	return d.settings[name][0]
}

func (d *older) layout() layout {
	return layout{int32(d.number("dataType")), d.settings["dims"], d.settings["strides"]}
}

func (c *call) older(param string) *older {
	d := lookUp[older](c.Word(param))
	require(d.kind == c.Param(param).Base, dnn.CUDNN_STATUS_BAD_PARAM, "%s is a %s", param, d.kind)
	return d
}

func (c *call) layout(param string) layout { return c.older(param).layout() }

func isDescriptor(v table.Variable) bool { return strings.HasSuffix(v.Base, "Descriptor_t") }

// ints returns a list in host memory.
func (c *call) ints(param string, count int) (list []int) {
	require(count >= 0 && (count == 0 || c.Word(param) != 0), dnn.CUDNN_STATUS_BAD_PARAM, "%s is null", param)
	for element := range slices.Chunk(c.Host(param, 4*count), 4) {
		list = append(list, int(int32(binary.LittleEndian.Uint32(element))))
	}
	return list
}

// putInts stores as much of a list as the call has room for.
func (c *call) putInts(param string, list []int, room int64) {
	for i, n := range list[:min(len(list), int(max(room, 0)))] {
		if c.Word(param) != 0 {
			binary.LittleEndian.PutUint32(c.Host(param, 4*(i+1))[4*i:], uint32(n))
		}
	}
}

// putEach stores the elements of a list where some parameters point.
func (c *call) putEach(list []int, params ...string) {
	for i, param := range params {
		putOptional(c, param, int32(append(slices.Clip(list), make([]int, len(params))...)[i]))
	}
}

func (c *call) serveOlder(name string) {
	switch {
	case c.Has("made"):
		c.register("made", &older{kind: c.Param("made").Base, settings: map[string][]int{}})
	case strings.HasPrefix(name, "Destroy"):
		objects.Delete(c.Word("target"))
	case strings.HasPrefix(name, "Set") || strings.HasPrefix(name, "Restore"):
		c.set(c.older("target"))
	case name == "DeriveBNTensorDescriptor":
		x := c.layout("xDesc")
		c.older("target").setLayout(statisticsLayout(x, c.Int("mode")))
	case strings.Contains(name, "Get") || strings.HasPrefix(name, "Find"):
		c.answer(name)
	default:
		c.runOlder(name)
	}
}

// spelledOut has the lists that the calls for two and four dimensions give as one parameter for each element.
var spelledOut = map[string][][]string{
	"dims":      {{"n", "c", "h", "w"}, {"k", "c", "h", "w"}},
	"strides":   {{"nStride", "cStride", "hStride", "wStride"}, {"hStride", "wStride"}},
	"padding":   {{"hPadding", "wPadding"}},
	"dilations": {{"hDilation", "wDilation"}},
	"window":    {{"height", "width"}},
}

// receiveSettings returns the arguments of a call that sets a descriptor, in a form that is the same for each call that means the same.
func (c *call) receiveSettings() map[string][]int {
	settings := map[string][]int{}
	for _, v := range c.Params {
		switch {
		case isDescriptor(v) || v.Name == "handle" || v.Name == "states" || v.Name == "rank":
		case v.Name == "fill":
			settings[v.Name] = nil
			for _, b := range c.Host(v.Name, elementSizes[int32(c.Int("dataType"))]) {
				settings[v.Name] = append(settings[v.Name], int(b))
			}
		case v.Stars > 0:
			settings[v.Name] = c.ints(v.Name, int(c.IntOr("rank", c.IntOr("batch", 0))))
		default:
			settings[v.Name] = []int{int(c.Int(v.Name))}
		}
	}
	for list, forms := range spelledOut {
		i := slices.IndexFunc(forms, func(params []string) bool { return c.Has(params[0]) })
		if i < 0 {
			continue
		}
		for _, param := range forms[i] {
			settings[list] = append(settings[list], settings[param]...)
			delete(settings, param)
		}
	}
	return settings
}

func (d *older) setLayout(l layout) {
	d.settings = map[string][]int{"dataType": {int(l.dataType)}, "dims": l.dims, "strides": l.strides}
}

func (c *call) set(d *older) {
	settings := c.receiveSettings()
	switch d.kind {
	case "cudnnTensorDescriptor_t":
		d.setLayout(layoutOf(settings))
	case "cudnnFilterDescriptor_t":
		d.setLayout(layoutOf(settings))
		d.settings["format"] = settings["format"]
	case "cudnnDropoutDescriptor_t":
		c.setDropout(d, settings)
	case "cudnnConvolutionDescriptor_t":
		maps.Copy(d.settings, settings)
	default:
		d.settings, d.dropout = settings, nil
		if c.Has("dropout") && c.Word("dropout") != 0 {
			d.dropout = c.older("dropout")
		}
	}
}

func layoutOf(settings map[string][]int) layout {
	l := layout{int32(settings["dataType"][0]), settings["dims"], settings["strides"]}
	require(len(l.dims) >= 2 && slices.Min(l.dims) > 0, dnn.CUDNN_STATUS_BAD_PARAM, "a tensor needs two or more dimensions, which are positive")
	require(elementSizes[l.dataType] > 0, dnn.CUDNN_STATUS_NOT_SUPPORTED, "the stand-in has no data type %d", l.dataType)
	switch {
	case l.strides != nil:
	case settings["format"][0] == dnn.CUDNN_TENSOR_NHWC:
		l.strides = channelsLast(l.dims)
	default:
		l.strides = packed(l.dims)
	}
	return l
}

// statesSize is the bytes of a generator's states.
const statesSize = 1024

// setDropout seeds the states unless the call restores them. With no states, only the probability is set.
func (c *call) setDropout(d *older, settings map[string][]int) {
	h, seeds := c.handle(), c.Symbol == "cudnnSetDropoutDescriptor"
	if seeds && c.Word("states") == 0 {
		d.settings["probability"] = settings["probability"]
		return
	}
	require(c.Word("states") != 0 && c.Word("size") >= statesSize, dnn.CUDNN_STATUS_INVALID_VALUE, "the states are too small")
	d.settings, d.states = settings, c.Word("states")
	if seeds {
		r := c.NewRecord()
		d.record(r, "target", true)
		w, states := r.Finish(), d.states
		w.Run = computing(func(m memory) { clear(m.bytes(states, statesSize)) })
		c.enqueue(h, w)
	}
}

// record adds a descriptor's settings. A call that draws random numbers also changes the generator's states.
func (d *older) record(r *maths.Record, param string, draws bool) {
	for _, name := range slices.Sorted(maps.Keys(d.settings)) {
		for _, n := range d.settings[name] {
			r.Number(param+"."+name, int64(n))
		}
	}
	if d.states != 0 {
		r.Memory(param+".states", d.states, draws, false)
	}
	if d.dropout != nil {
		d.dropout.record(r, param+".dropout", draws)
	}
}

// scaleSize returns the bytes of the call's alpha and beta, which follow its first tensor's type.
func (c *call) scaleSize() int {
	first := slices.IndexFunc(c.Params, func(v table.Variable) bool { return v.Base == "cudnnTensorDescriptor_t" })
	if c.layout(c.Params[first].Name).dataType == dnn.CUDNN_DATA_DOUBLE {
		return 8
	}
	return 4
}

func (c *call) scale(param string) float64 {
	if c.scaleSize() == 8 {
		return decode(dnn.CUDNN_DATA_DOUBLE, c.Host(param, 8))
	}
	return decode(dnn.CUDNN_DATA_FLOAT, c.Host(param, 4))
}

func (c *call) double(param string) float64 { return math.Float64frombits(c.Word(param)) }

// hostList returns one of the lists that the older call of the CTC loss takes in host memory, and whether the parameter is one.
func (c *call) hostList(param string) ([]int, bool) {
	switch param {
	case "labelLengths", "inputLengths":
		return c.ints(param, c.layout("xDesc").dims[1]), true
	case "labels":
		lengths, _ := c.hostList("labelLengths")
		count := 0
		for _, length := range lengths {
			count += length
		}
		return c.ints(param, count), true
	}
	return nil, false
}

// receive records a call's arguments. For a query, it leaves out the pointers to its results.
func (c *call) receive(isQuery bool) *maths.Record {
	r := c.NewRecord()
	draws := c.Symbol == "cudnnDropoutForward" || c.Symbol == "cudnnRNNForward" && c.Int("mode") == dnn.CUDNN_FWD_MODE_TRAINING
	for _, v := range c.Params {
		list, onHost := c.hostList(v.Name)
		switch {
		case onHost:
			for _, n := range list {
				r.Number(v.Name, int64(n))
			}
		case v.Name == "handle":
			c.handle()
		case isDescriptor(v) && c.Word(v.Name) != 0:
			c.older(v.Name).record(r, v.Name, draws)
		case v.Stars == 0:
			r.Number(v.Name, c.Int(v.Name))
		case isQuery:
		case strings.HasPrefix(v.Name, "alpha") || strings.HasPrefix(v.Name, "beta"):
			require(c.Word(v.Name) != 0, dnn.CUDNN_STATUS_BAD_PARAM, "%s is null", v.Name)
			r.Bytes(v.Name, c.Host(v.Name, c.scaleSize()))
		case v.Name == "workspace":
			r.Note(v.Name, "@%x", c.Word(v.Name))
		default:
			r.Memory(v.Name, c.Word(v.Name), v.Base == v.Unqualified(), false)
		}
	}
	return r
}
