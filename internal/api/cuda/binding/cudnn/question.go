package cudnn

import (
	"math"

	"durans/internal/api/cuda/abi/dnn"
)

// maxRoom bounds the elements that one question may ask for. The longest attribute is a plan's JSON, which holds its compiled kernels.
const maxRoom = 1 << 25

// withRoot builds a question's tree, and calls answer with its root. The plan is nil unless the root is one.
func (b *bound) withRoot(text []byte, answer func(d *describer, root descriptor, p *plan) ([]byte, error)) ([]byte, error) {
	t, err := decodeTree(text)
	if err != nil {
		return nil, err
	}
	d := newDescriber(&b.backend, t)
	if t.root().kind == dnn.CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR {
		p, done, err := b.plans.borrow(text)
		if err != nil {
			return nil, err
		}
		defer done()
		defer d.scratch.destroy()
		return answer(d, p.last(), p)
	}
	built, err := b.backend.build(t)
	if err != nil {
		return nil, err
	}
	defer built.destroy()
	defer d.scratch.destroy()
	return answer(d, built.last(), nil)
}

// finalize answers with new nodes, the root's attributes that a program is sure to ask for and, for a plan, the form of its commands.
func (b *bound) finalize(text []byte, preferRepeating bool) ([]byte, error) {
	return b.withRoot(text, func(d *describer, root descriptor, p *plan) ([]byte, error) {
		switch {
		case p != nil:
			size := attribute{name: workspaceSize.name, kind: workspaceSize.kind, learned: true, words: []uint64{p.workspace}}
			return p.append(appendAttributes(d.added(), []attribute{size})), nil
		case d.tree.root().kind == dnn.CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
			results, err := d.results(root, preferRepeating)
			return appendAttributes(d.added(), []attribute{results}), err
		}
		return appendAttributes(d.added(), nil), nil
	})
}

// get answers with new nodes, an attribute, and the count of elements that the library has reported.
func (b *bound) get(question []byte) ([]byte, error) {
	r := reader{rest: question}
	name, kind, room := int32(r.upTo(math.MaxUint32)), int32(r.upTo(math.MaxInt32)), int(min(r.number(), maxRoom))
	r.require(wordSize(kind) > 0 && kind != dnn.CUDNN_TYPE_HANDLE)
	if r.bad {
		return nil, r.end()
	}
	return b.withRoot(r.rest, func(d *describer, root descriptor, _ *plan) ([]byte, error) {
		if kind == dnn.CUDNN_TYPE_BACKEND_DESCRIPTOR {
			a, err := d.list(root, name)
			return appendNumbers(a.append(d.added()), uint64(len(a.words))), err
		}
		a, count, err := b.backend.getValues(root, name, kind, room)
		return appendNumbers(a.append(d.added()), uint64(count)), err
	})
}
