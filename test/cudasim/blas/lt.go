package blas

import (
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"sync"

	"durans/internal/api/cuda/table"
	"durans/test/cudasim/maths"
)

// descriptorKind is one of cuBLASLt's kinds of descriptor.
type descriptorKind struct {
	// name is in the kind's calls, and prefix in the names of its attributes.
	name, enum, prefix string
	// creation has the attribute that each parameter of the kind's Create call sets.
	creation map[string]string
}

var (
	layoutKind = &descriptorKind{"MatrixLayout", "cublasLtMatrixLayoutAttribute_t", "CUBLASLT_MATRIX_LAYOUT_",
		map[string]string{"type": "TYPE", "rows": "ROWS", "columns": "COLS", "ld": "LD"}}
	matmulKind = &descriptorKind{"MatmulDesc", "cublasLtMatmulDescAttributes_t", "CUBLASLT_MATMUL_DESC_",
		map[string]string{"computeType": "COMPUTE_TYPE", "scaleType": "SCALE_TYPE"}}
	transformKind = &descriptorKind{"MatrixTransformDesc", "cublasLtMatrixTransformDescAttributes_t", "CUBLASLT_MATRIX_TRANSFORM_DESC_",
		map[string]string{"scaleType": "SCALE_TYPE"}}
	preferenceKind = &descriptorKind{"MatmulPreference", "cublasLtMatmulPreferenceAttributes_t", "CUBLASLT_MATMUL_PREF_", nil}

	attributeLists sync.Map // by kind
)

// attributes returns the kind's attributes, with no prefix in their names.
func (k *descriptorKind) attributes(c *maths.Call) []table.Attribute {
	if list, ok := attributeLists.Load(k); ok {
		return list.([]table.Attribute)
	}
	list := c.Table.Attributes(k.enum)
	for i := range list {
		list[i].Name = strings.TrimPrefix(list[i].Name, k.prefix)
	}
	attributeLists.Store(k, list)
	return list
}

// attribute returns the one that a call names.
func (k *descriptorKind) attribute(c *maths.Call) table.Attribute {
	list := k.attributes(c)
	i := slices.IndexFunc(list, func(a table.Attribute) bool { return a.Value == c.Int("attribute") })
	valid(i >= 0)
	maths.Require(list[i].Size > 0, notSupported)
	return list[i]
}

// descriptor has the value of each attribute, by its name with no prefix.
type descriptor struct {
	kind   *descriptorKind
	values map[string]int64
}

func (k *descriptorKind) make(c *maths.Call) *descriptor {
	d := &descriptor{k, map[string]int64{}}
	for _, a := range k.attributes(c) {
		d.values[a.Name] = a.Default
	}
	for param, attribute := range k.creation {
		d.values[attribute] = c.Int(param)
	}
	return d
}

func (k *descriptorKind) find(c *maths.Call, param string) *descriptor {
	object, _ := objects.Load(c.Word(param))
	d, ok := object.(*descriptor)
	valid(ok && d.kind == k)
	return d
}

// of returns a copy of the attributes of a call's descriptor, which later changes do not reach.
func (k *descriptorKind) of(c *maths.Call, param string) attributes {
	return maps.Clone(k.find(c, param).values)
}

type attributes map[string]int64

// readSigned reads a little-endian number of up to eight bytes.
func readSigned(data []byte) int64 {
	var word [8]byte
	copy(word[8-len(data):], data)
	return int64(binary.LittleEndian.Uint64(word[:])) >> (64 - 8*len(data))
}

// readAttribute returns the value that a call sets, which must have some size.
func readAttribute(c *maths.Call, size int) int64 {
	valid(c.Word("value") != 0 && c.Int("size") == int64(size))
	return readSigned(c.Host("value", size))
}

// writeAttribute answers a call that gets a value. With a size of zero, the call asks only for the value's size.
func writeAttribute(c *maths.Call, value int64, size int) {
	if c.Int("size") == 0 {
		valid(c.Word("written") != 0)
	} else {
		valid(c.Word("value") != 0 && c.Int("size") == int64(size))
		copy(c.Host("value", size), binary.LittleEndian.AppendUint64(nil, uint64(value)))
	}
	copy(c.Host("written", 8), binary.LittleEndian.AppendUint64(nil, uint64(size)))
}

func (k *descriptorKind) serve(c *maths.Call, verb string) {
	switch verb {
	case "Create":
		register(c, "made", k.make(c))
	case "Init_internal": // the program's memory only names the descriptor
		valid(c.Word("target") != 0)
		maths.Require(c.Int("size") >= int64(c.Table.SizeOf("cublasLt"+k.name+"Opaque_t")), allocFailed)
		objects.Store(c.Word("target"), k.make(c))
	case "Destroy":
		objects.Delete(c.Word("target"))
	case "SetAttribute":
		a := k.attribute(c)
		k.find(c, "target").values[a.Name] = readAttribute(c, a.Size)
	case "GetAttribute":
		a := k.attribute(c)
		writeAttribute(c, k.find(c, "target").values[a.Name], a.Size)
	}
}

// record adds the attributes that are not zero. An operation's memory is written unless it is a bias or a scale.
func (k *descriptorKind) record(c *maths.Call, r *maths.Record, param string) {
	if c.Word(param) == 0 {
		return
	}
	values := k.find(c, param).values
	for _, a := range k.attributes(c) {
		switch value := values[a.Name]; {
		case value == 0:
		case a.OnDevice:
			r.Memory(param+"."+a.Name, uint64(value), epilogue(values["EPILOGUE"]).writes(a.Name), false)
		default:
			r.Work.Values = append(r.Work.Values, byte(a.Value))
			r.Number(param+"."+a.Name, value)
		}
	}
}

var ltCalls = map[string]func(*maths.Call){
	"Matmul": ltMatmul, "MatrixTransform": ltTransform, "MatmulAlgoGetHeuristic": getHeuristic, "MatmulAlgoGetIds": getIDs, "MatmulAlgoInit": initAlgorithm,
	"MatmulAlgoCheck": checkAlgorithm, "MatmulAlgoCapGetAttribute": getCapability,
	"MatmulAlgoConfigGetAttribute": getConfiguration, "MatmulAlgoConfigSetAttribute": setConfiguration,
}

func serveLt(c *maths.Call) {
	name := strings.TrimPrefix(c.Symbol, "cublasLt")
	if serve := ltCalls[name]; serve != nil {
		if c.Has("handle") {
			anyHandleOf(c)
		}
		if c.Class == table.Query && c.Traces() {
			recordLt(c).Finish()
		}
		serve(c)
		return
	}
	if serveCommon(c, name) {
		return
	}
	for _, k := range []*descriptorKind{layoutKind, matmulKind, transformKind, preferenceKind} {
		if verb, ok := strings.CutPrefix(name, k.name); ok {
			k.serve(c, verb)
		}
	}
}

// The values of cublasLtPointerMode_t.
const (
	hostScalars = iota
	deviceScalars
	deviceVectors
	alphaVectorBetaZero
	alphaVectorBetaHost
)

// operationKind returns the kind of a call's parameter "operation".
func operationKind(c *maths.Call) *descriptorKind {
	if c.Symbol == "cublasLtMatrixTransform" {
		return transformKind
	}
	return matmulKind
}

func isOnDevice(mode int64, scalar string) bool {
	return mode == deviceScalars || mode == deviceVectors || mode != hostScalars && scalar == "alpha"
}

// recordLt records all but the algorithm of a product, which may be the library's own choice.
func recordLt(c *maths.Call) *maths.Record {
	r := c.NewRecord()
	for _, v := range c.Params {
		switch {
		case v.Role == table.AsDevice && c.Word(v.Name+"desc") != 0:
			r.Memory(v.Name, c.Word(v.Name), v.Base == "void", layoutKind.find(c, v.Name+"desc").values["BATCH_MODE"] == 1)
		case r.Param(v):
		case v.Name == "operation":
			operationKind(c).record(c, r, v.Name)
		case v.Name == "preference":
			preferenceKind.record(c, r, v.Name)
		case v.Role == table.AsDescriptor:
			layoutKind.record(c, r, v.Name)
		case v.Name == "algo" && v.Role != table.AsOut:
			r.Note(v.Name, "#%x", c.Host(v.Name, algorithmSize))
		case v.Role == table.AsArray:
			r.Bytes(v.Name, c.Host(v.Name, int(c.Int("size"))))
		case v.Role == table.AsScalar:
			operation := operationKind(c).find(c, "operation").values
			if mode := operation["POINTER_MODE"]; isOnDevice(mode, v.Name) {
				r.Memory(v.Name, c.Word(v.Name), false, false)
			} else if mode != alphaVectorBetaZero && (v.Name == "alpha" || c.Word("B") != 0) {
				r.Bytes(v.Name, c.Host(v.Name, dataType(operation["SCALE_TYPE"]).size()))
			}
		}
	}
	return r
}
