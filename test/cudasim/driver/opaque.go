package driver

import (
	"encoding/binary"
	"strings"

	"github.com/zeebo/xxh3"

	"durans/internal/api/cuda/abi"
	"durans/test/cudasim/image"
	"durans/test/cudasim/interp"
	"durans/test/cudasim/opaque"
)

// maxMixedVariables bounds the cost of a launch from a module that has very many variables.
const maxMixedVariables = 64

// The history is a context's hash of all its launches from NVIDIA's binaries, and of the library calls among them. It goes into
// the next one's hash, so that work whose pointers cannot be found still changes all that follows.
//
// It has to be in a checkpoint, so each such module shows it as a variable that the worker asks for by name. It therefore lasts only as
// long as a module does: it begins with a launch, and ends when that launch's module is unloaded.
const (
	historyName = image.HelperPrefix + "driver_state"
	historySize = 16 // the hash, and then the identity of the module that began it, which is zero if none has
)

// needHistory returns the region of the context's history, which it makes if need be.
func (ctx *context) needHistory() *region {
	if ctx.history == nil {
		ctx.history = ctx.allocate(variable, historySize)
		require(ctx.history != nil, outOfMemory)
	}
	return ctx.history
}

// identity is the same for the same code in every process, and is not zero.
func (co *code) identity() uint64 {
	hash := xxh3.New()
	for _, k := range co.describe().Kernels {
		_, _ = hash.WriteString(k.Name) // it cannot fail
	}
	return hash.Sum64() | 1
}

// endHistory is for a module that is being unloaded.
func (m *module) endHistory() {
	if h := m.context.history; h != nil && m.Unopened && m.symbols != nil && binary.LittleEndian.Uint64(h.store.data[8:]) == m.identity() {
		clear(h.store.data)
	}
}

// enqueueLaunch is enqueue for a launch or a library call. All that share a history run in the order of the calls, whatever their streams.
func (s *stream) enqueueLaunch(w work) {
	ctx := s.context
	if ctx.history != nil {
		w.after = append(w.after, ctx.lastMixed)
	}
	ctx.lastMixed = s.enqueue(w)
}

// history returns the bytes of the context's history, or nil if that has not begun and there is no module to begin it.
func (a *access) history(begins *module) []byte {
	ctx := a.context
	ctx.mu.Lock()
	defer ctx.mu.Unlock()
	if ctx.history == nil || ctx.history.removed {
		return nil
	}
	history := ctx.history.store.bytes(0, historySize, reading)
	if binary.LittleEndian.Uint64(history[8:]) == 0 {
		if begins == nil {
			return nil
		}
		binary.LittleEndian.PutUint64(history[8:], begins.identity())
	}
	return history
}

func (a *access) newMixer(name string) *opaque.Mixer {
	m := opaque.NewMixer(func(address, size uint64) []byte {
		if r := a.forKernel(address); r == nil || r.onHost() {
			return nil
		}
		return a.piece(address, size, reading)
	}, name)
	m.Add(a.context.settings.noise(name))
	return m
}

// finishMixing writes the outputs and returns the hash, which goes on from the history if there is one.
func finishMixing(m *opaque.Mixer, history []byte) uint64 {
	if history == nil {
		return m.Finish()
	}
	m.Add(history[:8])
	hash := m.Finish()
	binary.LittleEndian.PutUint64(history, hash)
	return hash
}

// mix stands for a launch.
func (l *launch) mix(a *access) abi.CUresult {
	f := l.function
	m := a.newMixer(f.Name)
	plan := f.plan // the device runs one launch at a time
	if f.noLayout {
		plan = opaque.NewPlan("", []interp.Param{{Size: len(l.Params)}})
	} else if plan == nil {
		plan = opaque.NewPlan(f.Name, f.Params)
		f.plan = plan
	}
	plan.Apply(m, &l.Launch)
	if plan.UsesVariables && !f.module.mixVariables(m) {
		return illegalAddress
	}
	var history []byte
	if f.module.Unopened {
		history = a.history(f.module)
	}
	finishMixing(m, history)
	return success
}

// mixVariables makes inputs of the module's variables, and outputs too if the launch would otherwise leave no mark.
// It reports whether they are still there.
func (mod *module) mixVariables(m *opaque.Mixer) bool {
	mod.context.mu.Lock()
	variables := mod.variables
	mod.context.mu.Unlock()
	writes := !m.HasOutputs() && !mod.Unopened
	for i, r := range variables[:min(len(variables), maxMixedVariables)] {
		v := mod.symbols.Variables[i]
		if strings.HasPrefix(v.Name, image.HelperPrefix) {
			continue // the worker has added it
		}
		if !m.Read(r.base) {
			return false
		}
		if writes && !v.Constant && !strings.Contains(v.Name, "$") && !strings.Contains(v.Name, "unnamed_") { // a literal is not checkpointed
			m.WriteRaw(r.base, r.size)
		}
	}
	return true
}

// mix stands for a library's call.
func (w *Work) mix(a *access) {
	m, history := a.newMixer(w.Name), a.history(nil)
	m.Add(w.Values)
	var inputs, pointers []uint64
	if w.Follow != nil {
		inputs, pointers = w.Follow(Memory{a})
	}
	for _, address := range append(inputs, w.Inputs...) {
		m.Read(address)
	}
	for _, address := range append(pointers, w.Pointers...) {
		// With a history, the order of calls shows without what an output held before, which depends on the program's allocator.
		if history == nil {
			m.Read(address)
		}
		m.Write(address)
	}
	if hash := finishMixing(m, history); w.Mixed != nil {
		w.Mixed(Memory{a}, hash)
	}
}
