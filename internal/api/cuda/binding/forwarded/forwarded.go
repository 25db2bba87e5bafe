// Package forwarded makes, in the worker, the calls that a table describes and a thin library has encoded. table.Role describes the encoding.
//
// A description is decoded once, and the descriptors that it needs are kept with it. A client's bytes are never trusted: the library gets
// only host memory that the worker has allocated, with the size that the library's other arguments imply.
package forwarded

import (
	"fmt"
	"slices"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/binding"
	"durans/internal/api/cuda/native"
	"durans/internal/api/cuda/op"
	"durans/internal/api/cuda/table"
)

// Rules is what the table cannot say about a library.
type Rules struct {
	// Table is the name of the library's table.
	Table string
	// NotSupported and NoMemory are two of the library's statuses.
	NotSupported, NoMemory int32
	// OnDevice returns the Call.OnDevice that the library will assume. If it is nil, all scalars are on the host.
	OnDevice func(c *Call) uint32
	// Count returns the length of a list whose COUNT in the table is an expression. The lists of earlier parameters have been checked.
	Count func(c *Call, param string) int64

	once      sync.Once
	catalogue *catalogue
	err       error
}

// catalogue is a library's table, arranged for decoding.
type catalogue struct {
	rules      *Rules
	table      *table.Library
	calls      map[uint32]*table.Call
	attributes map[string][]table.Attribute // by enum
}

func (r *Rules) load() (*catalogue, error) {
	r.once.Do(func() {
		k := &catalogue{rules: r, calls: map[uint32]*table.Call{}, attributes: map[string][]table.Attribute{}}
		if k.table, r.err = table.Load(r.Table); r.err != nil {
			return
		}
		for _, c := range k.table.Forwarded() {
			k.calls[c.ID()] = &c
			if i := c.WithRole(table.AsAttribute); i >= 0 {
				enum := c.Params[c.Named(c.Params[i].Arguments()[0])].Unqualified()
				k.attributes[enum] = k.table.Attributes(enum)
			}
		}
		r.catalogue = k
	})
	return r.catalogue, r.err
}

// Handle returns the library's handle, once it has given the handle the state that a call was made with.
// The workspace is the device address that came with the state.
type Handle func(c *Call, state []byte, workspace uint64) (uintptr, error)

// Binding implements binding.Binding, apart from making and destroying the library's handle.
type Binding struct {
	*catalogue
	// Handle must be set before the first call.
	Handle Handle
	// Workspace is for the Handle too.
	Workspace Workspace
	// MoreOutputs, if set, returns what follows the outputs in the answer to a query. The call's descriptors still exist.
	MoreOutputs func(c *Call) ([]byte, error)

	file      native.File
	stream    abi.CUstream
	functions map[string]native.Function
	plans     map[string]*plan // by description
	planBytes int
	fetched   any
}

const (
	// These bound what a job whose shapes keep changing makes the worker keep.
	maxPlans     = 4096
	maxPlanBytes = 32 << 20
)

// New returns a binding whose work goes on a stream.
func New(rules *Rules, file native.File, stream abi.CUstream) (*Binding, error) {
	k, err := rules.load()
	if err != nil {
		return nil, err
	}
	return &Binding{catalogue: k, file: file, stream: stream, functions: map[string]native.Function{}, plans: map[string]*plan{}}, nil
}

// Run implements binding.Binding.
func (b *Binding) Run(call *op.LibraryCall) error {
	p, known := b.plans[string(call.Description)]
	if !known {
		decoded, rest, err := b.decode(call.Description, table.Work)
		if err != nil {
			return err
		}
		if len(rest) > 0 {
			return errMalformed
		}
		p = decoded
	}
	if len(call.Pointers) != 8*p.pointers || len(call.Scalars) != p.scalarBytes {
		return errMalformed
	}
	err := b.invoke(p.call, 0, inputs{call.Pointers, call.Scalars})
	switch {
	case known:
	case err != nil:
		b.release(p.call)
	default:
		b.keep(call.Description, p)
	}
	return err
}

func (b *Binding) keep(description []byte, p *plan) {
	if len(b.plans) == maxPlans || b.planBytes > maxPlanBytes {
		b.forgetPlans()
	}
	b.plans[string(description)] = p
	b.planBytes += len(description) + p.hostBytes
}

func (b *Binding) forgetPlans() {
	for _, p := range b.plans {
		b.release(p.call)
	}
	clear(b.plans)
	b.planBytes = 0
}

// Answer implements binding.Binding. A question is a description and the logarithm of each pointer's alignment. The answer is the outputs.
func (b *Binding) Answer(question []byte) ([]byte, error) {
	p, alignments, err := b.decode(question, table.Query)
	if err != nil {
		return nil, err
	}
	if len(alignments) != p.pointers || p.scalarBytes != 0 {
		return nil, errMalformed
	}
	defer b.release(p.call)
	if err := b.invoke(p.call, 0, inputs{pointers: pointersAligned(alignments)}); err != nil {
		return nil, err
	}
	var answer []byte
	for i, v := range p.call.Params {
		if v.Role == table.AsOut || v.Role == table.AsOptional || v.Role == table.AsInOut {
			answer = append(answer, p.call.Args[i].Bytes...)
		}
	}
	if b.MoreOutputs == nil {
		return answer, nil
	}
	more, err := b.MoreOutputs(p.call)
	return append(answer, more...), err
}

// Close frees the descriptors and the workspace.
func (b *Binding) Close() {
	b.forgetPlans()
	b.Workspace.Close()
}

// Call calls one of the library's functions whose result is a status, and returns a *binding.Refusal unless that is success.
//
//go:uintptrescapes
func (b *Binding) Call(symbol string, words ...uintptr) error {
	return b.CallWithDoubles(symbol, nil, words)
}

// CallWithDoubles is Call for a function that also takes doubles. The caller keeps alive what the words point to.
func (b *Binding) CallWithDoubles(symbol string, doubles []float64, words []uintptr) error {
	function, known := b.functions[symbol]
	if !known {
		function = b.file.Function(symbol)
		b.functions[symbol] = function
	}
	if function == 0 {
		return &binding.Refusal{Status: b.rules.NotSupported, Text: "the library on the GPU's machine is too old to have " + symbol}
	}
	status := int32(function.CallWithDoubles(doubles, words...))
	if status == 0 {
		return nil
	}
	name := fmt.Sprint("status ", status)
	statuses := b.table.Type(b.table.Status).Members
	if i := slices.IndexFunc(statuses, func(m table.Constant) bool { return m.Value == int64(status) }); i >= 0 {
		name = statuses[i].Name
	}
	return &binding.Refusal{Status: status, Text: symbol + " returned " + name, OutOfMemory: status == b.rules.NoMemory}
}
