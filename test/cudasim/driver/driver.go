// Package driver is the stand-in for NVIDIA's driver: CUDA's driver API on the CPU, for tests. ../README.md describes its behaviour.
//
// Each call of the API is a method of call, and runs under the driver's one lock. A call that cannot go on ends itself through
// require or fail, so it makes its checks before it changes anything. Device work is queued on a stream, and runs later on the
// stream's goroutine without the lock.
package driver

import (
	"math/rand/v2"
	"sync"

	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/op"
	"durans/test/cudasim/image"
)

// Short names for the commonest results.
const (
	success        = abi.CUDA_SUCCESS
	invalidValue   = abi.CUDA_ERROR_INVALID_VALUE
	invalidHandle  = abi.CUDA_ERROR_INVALID_HANDLE
	invalidContext = abi.CUDA_ERROR_INVALID_CONTEXT
	outOfMemory    = abi.CUDA_ERROR_OUT_OF_MEMORY
	notSupported   = abi.CUDA_ERROR_NOT_SUPPORTED
	illegalAddress = abi.CUDA_ERROR_ILLEGAL_ADDRESS
)

// driver is the state of the process.
type driver struct {
	mu       sync.Mutex
	progress sync.Cond // signalled when a stream finishes work that somebody waits for

	settings settings
	random   *rand.Rand
	devices  []*device
	space    addressSpace

	contexts map[abi.CUcontext]*context // destroyed ones too
	nextSlot int

	objects    map[uint64]any // everything else that has a handle
	lastHandle uint64
	lastID     uint64 // of contexts, streams, allocations and launches

	captures []*capture // those that have not ended

	programLaunches int             // how many of the program's launches have counted towards the injected fault
	droppable       int             // how many commands have been of the kind of which one is dropped
	complaints      map[string]bool // the messages that are printed only once, and have been
}

func start() (*driver, abi.CUresult) {
	s, err := readSettings(lookupEnv)
	if err != nil {
		complain("%v", err)
		return nil, invalidValue
	}
	if s.hopper {
		image.Architecture = 90
	}
	d := &driver{settings: s, random: rand.New(rand.NewPCG(s.seed, 0)), contexts: map[abi.CUcontext]*context{}, objects: map[uint64]any{}}
	d.complaints = map[string]bool{}
	d.progress.L = &d.mu
	d.nextSlot = d.random.IntN(contextSlots)
	d.lastHandle = 1<<40 + d.random.Uint64N(1<<36)<<4
	d.findDevices()
	if len(d.devices) == 0 {
		return nil, abi.CUDA_ERROR_NO_DEVICE
	}
	if err := d.reserveHeaps(); err != nil {
		complain("%v", err)
		return nil, outOfMemory
	}
	return d, success
}

// call is one call of the API.
type call struct {
	*driver
	thread    thread
	perThread bool     // the null stream is the thread's own
	recording *capture // the one that the call's work is for, if any
}

// failure is the panic that ends a call early.
type failure abi.CUresult

func fail(result abi.CUresult) { panic(failure(result)) }

func require(condition bool, otherwise abi.CUresult) {
	if !condition {
		fail(otherwise)
	}
}

func (c *call) serve(number uint32, args abi.Args) abi.CUresult {
	if library := op.Library(number >> libraryShift); library != 0 {
		return abi.CUresult(Libraries[library](Caller{c}, number%(1<<libraryShift), args))
	}
	return c.locked(func() abi.CUresult { return c.dispatch(number, args) })
}

// locked runs a call, which may end itself by fail, under the lock.
func (c *call) locked(run func() abi.CUresult) (result abi.CUresult) {
	c.mu.Lock()
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case failure:
			result = abi.CUresult(reason)
			if c.recording != nil {
				c.recording.invalidated = true
			}
		default:
			panic(reason)
		}
		c.mu.Unlock()
	}()
	return run()
}

// unlocked runs something slow, or something that may call the driver, without the lock.
func (d *driver) unlocked(run func()) {
	d.mu.Unlock()
	defer d.mu.Lock()
	run()
}

// put stores a result that the caller must have asked for.
func put[T any](out *T, value T) abi.CUresult {
	if out == nil {
		return invalidValue
	}
	*out = value
	return success
}

// present returns a pointer, and fails the call if the pointer is null.
func present[T any](pointer *T) *T {
	require(pointer != nil, invalidValue)
	return pointer
}

// putOptional stores a result if the caller has asked for it.
func putOptional[T any](out *T, value T) {
	if out != nil {
		*out = value
	}
}

// putText copies as much of a text as fits with its NUL, and returns how many bytes of the text that is.
func putText(room []byte, text string) int {
	if len(room) == 0 {
		return 0
	}
	n := copy(room[:len(room)-1], text)
	room[n] = 0
	return n
}

func (d *driver) newID() uint64 {
	d.lastID++
	return d.lastID
}

// register returns a new handle for an object. The handle ends with its owner, if it has one.
func (d *driver) register(object any, owner *context) uint64 {
	d.lastHandle += 16 * (1 + d.random.Uint64N(8))
	d.objects[d.lastHandle] = object
	if owner != nil {
		owner.handles[d.lastHandle] = true
	}
	return d.lastHandle
}

func (d *driver) unregister(handle uint64, owner *context) {
	delete(d.objects, handle)
	if owner != nil {
		delete(owner.handles, handle)
	}
}

// lookup returns the object that has a handle, and fails the call if there is none of that type.
func lookup[T any, H ~uintptr | ~uint64](c *call, handle H) *T {
	object, ok := c.objects[uint64(handle)].(*T)
	require(ok, invalidHandle)
	return object
}

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

func boolToInt(b bool) int32 {
	if b {
		return 1
	}
	return 0
}

func (c *call) ProfilerStart() abi.CUresult {
	c.context()
	return success
}

func (c *call) ProfilerStop() abi.CUresult { return c.ProfilerStart() }
