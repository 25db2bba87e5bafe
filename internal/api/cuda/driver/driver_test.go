package driver

import (
	"cmp"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"durans/internal/api"
	"durans/internal/api/cuda/abi"
	"durans/internal/api/cuda/inventory"
	"durans/internal/api/cuda/op"
	"durans/internal/base/capture"
	"durans/internal/protocol/command"
	"durans/internal/worker"
)

const addKernel = `
.visible .entry add(.param .u64 at, .param .u64 value) {
	.reg .u64 %a, %v, %old;
	ld.param.u64 %a, [at];
	ld.param.u64 %v, [value];
	ld.global.u64 %old, [%a];
	add.u64 %v, %v, %old;
	st.global.u64 [%a], %v;
	ret;
}`

func TestTheInventoryHidesWhatDuransRefuses(t *testing.T) {
	encoded, devices := newFixture(t).Describe()
	found, err := inventory.Decode(encoded)
	if err != nil || len(found.Devices) != 2 || len(devices) != 2 {
		t.Fatalf("%v, with %+v", err, devices)
	}
	for attribute, want := range map[abi.CUdevice_attribute]int32{
		abi.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: 1, abi.CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY: 0, abi.CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY: 0,
		abi.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING: 1, abi.CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED: 1, abi.CU_DEVICE_ATTRIBUTE_WARP_SIZE: 32,
	} {
		if d := found.Devices[1]; !d.Known[attribute] || d.Attributes[attribute] != want {
			t.Errorf("attribute %d is %d", attribute, d.Attributes[attribute])
		}
	}
	form := regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12} [0-9a-f]{4}:[0-9a-f]{2}:[0-9a-f]{2}\.\d$`)
	if d := devices[1]; d.ID != "cuda:1" || d.Model != devices[0].Model || d.Key() == devices[0].Key() || !form.MatchString(d.UUID+" "+d.PCI) {
		t.Errorf("%+v", devices)
	}
}

func wantNoDevice(t *testing.T, err error, hasDriver bool) {
	t.Helper()
	var none *api.NoDeviceError
	if !errors.As(err, &none) {
		t.Fatalf("got %v", err)
	}
	found, err := inventory.Decode(none.Inventory)
	if err != nil || found.Status != int32(abi.CUDA_ERROR_NO_DEVICE) || hasDriver != (found.DriverVersion != 0) {
		t.Fatalf("%v, with %+v", err, found)
	}
}

func TestNoDriverIsNoDevice(t *testing.T) {
	_, err := survey(filepath.Join(t.TempDir(), libraryName))
	wantNoDevice(t, err, false)
}

func TestHiddenDevicesAreNoDevice(t *testing.T) {
	if inOwnProcess(t, "CUDA_SIM_DEVICES=0") {
		_, err := loadStandIn(t)
		wantNoDevice(t, err, true)
	}
}

func TestAnOldDriverIsNamed(t *testing.T) {
	if inOwnProcess(t, "CUDA_SIM_DRIVER_VERSION=12020") {
		if _, err := loadStandIn(t); err == nil || !strings.Contains(err.Error(), "has CUDA 12.2, and Durans needs 12.4") {
			t.Fatal(err)
		}
	}
}

func TestTicketsOfTwoDevicesAreAwaitedFromAnyThread(t *testing.T) {
	f := newFixture(t)
	f.client.UseDevice = func(string) (string, *worker.Failure) { return "cuda:1", nil }
	second, _ := f.create(op.Spec{Device: &op.Device{ID: "cuda:0"}}, 0)
	if lookUp[device](f.Driver, second).ordinal != 1 {
		t.Fatal("the device was not moved")
	}
	var waits sync.WaitGroup
	var slabs, kernels []command.ID
	var addresses []uint64
	queues := []command.ID{f.queue, second}
	for _, f.queue = range queues {
		slab, address := f.slab(1)
		slabs, addresses, kernels = append(slabs, slab), append(addresses, address), append(kernels, f.loadPTX(addKernel).kernels["add"])
	}
	var previous []worker.Ticket
	for i := range 400 {
		c := launchOf(kernels[i%2], 1, addresses[i%2], uint64(i))
		c.Queue = queues[i%2]
		ticket, failure := f.Submit(c, previous)
		f.succeed(failure)
		previous = nil
		if i%7 == 0 {
			wait := f.Await(ticket)
			waits.Add(1)
			go func() {
				defer waits.Done()
				if failure := wait(); failure != nil || !f.Ended(ticket) {
					t.Errorf("launch %d has not ended: %+v", i, failure)
				}
			}()
			previous = append(previous, ticket)
		}
		_, failure = f.Poll(ticket)
		f.succeed(failure)
	}
	waits.Wait()
	for i, want := range []uint64{199 * 200, 200 * 200} {
		f.queue = queues[i]
		f.wantWords(slabs[i], 0, want)
	}
	f.succeed(f.Check())
}

func TestLaunchesShareEvents(t *testing.T) {
	f := newFixture(t)
	slab, address := f.slab(1)
	kernel := f.loadPTX(addKernel).kernels["add"]
	for range 10 * maxUnmarked {
		_, failure := f.submit(launchOf(kernel, 1, address, 1))
		f.succeed(failure)
	}
	if events := lookUp[device](f.Driver, f.queue).timeline.markers.Len(); events != 10 {
		t.Errorf("the launches took %d events", events)
	}
	f.wantWords(slab, 0, 10*maxUnmarked)
}

func TestTimedMarksAreInOrder(t *testing.T) {
	f := newFixture(t)
	_, address := f.slab(1)
	kernel := f.loadPTX(addKernel).kernels["add"]
	var times []uint64
	for range 4 {
		f.launch(kernel, address, 1)
		ticket, failure := f.submit(&command.Command{Kind: command.Mark, Flags: command.Profile})
		f.succeed(failure)
		f.succeed(f.Await(ticket)())
		times = append(times, f.Times(ticket)[3])
		f.Release(ticket)
	}
	if times[0] == 0 || !slices.IsSorted(times) || times[3] == times[0] {
		t.Fatal(times)
	}
}

func TestAChangeThatIsRefusedHasNoEffect(t *testing.T) {
	f := newFixture(t)
	const stack = int32(abi.CU_LIMIT_STACK_SIZE)
	change := func(limits map[int32]uint64) (uint64, *worker.Failure) {
		_, failure := f.Change(&command.Command{Kind: command.Change, Object: f.queue, Payload: op.Spec{Device: &op.Device{Limits: limits}}.Encode()})
		answer, _ := f.query(op.Question{Limit: &op.LimitQuestion{Device: f.queue, Limit: stack}})
		return decodeAnswer[op.Numbers](t, answer)[0], failure
	}
	first, _ := change(nil)
	set, failure := change(map[int32]uint64{stack: 4096})
	f.succeed(failure)
	kept, failure := change(map[int32]uint64{stack: 8192, 77: 1})
	f.fails(failure, worker.Refused)
	if last, _ := change(nil); first == 4096 || set != 4096 || kept != 4096 || last != first {
		t.Fatal(first, set, kept, last)
	}
}

func TestAKernelIsDescribedAndItsAttributesChange(t *testing.T) {
	f := newFixture(t)
	l := f.loadPTX(addKernel)
	if info := l.functions["add"]; !slices.Equal(info.Params, []op.Param{{Offset: 0, Size: 8}, {Offset: 8, Size: 8}}) || info.Prints || info.Refusal != "" {
		t.Fatalf("%+v", info)
	}
	const shared = int32(abi.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
	spec := op.Spec{Function: &op.Function{Module: l.id, Name: "add", Attributes: map[int32]int32{shared: 60000}}}
	answer, failure := f.Change(&command.Command{Kind: command.Change, Object: l.kernels["add"], Payload: spec.Encode()})
	f.succeed(failure)
	if info := decodeAnswer[op.FunctionInfo](t, answer); info.Attributes[shared] != 60000 {
		t.Fatalf("%+v", info)
	}
	answer, failure = f.query(op.Question{Occupancy: &op.OccupancyQuestion{Function: l.kernels["add"], Kind: op.PotentialBlockSize, Threads: 128}})
	f.succeed(failure)
	if got := decodeAnswer[op.Numbers](t, answer); got[0] == 0 || got[1] != 128 {
		t.Fatal(got)
	}
	f.fails(f.run(launchOf(l.kernels["add"], 4096, 0, 0)), worker.Refused, "INVALID_VALUE")
	f.succeed(f.Check())
}

func TestBadPTXGetsTheDriversLog(t *testing.T) {
	f := newFixture(t)
	for _, body := range []string{"}{", ".global .u32 x;\n.visible .entry k() { frobnicate.u32 [x]; }"} {
		_, answer, failure := f.tryCreate(op.Spec{Module: &op.Module{Device: f.queue, Image: []byte(ptxHeader + body + "\x00")}}.Encode(), 0)
		f.fails(failure, worker.Refused, "INVALID_PTX")
		if info := decodeAnswer[op.ModuleInfo](t, answer); info.Errors == "" || info.Refusal != "" {
			t.Fatalf("%+v", info)
		}
	}
}

const printingKernels = `
.extern .func (.param .b32 r) vprintf(.param .b64 a, .param .b64 b);
.extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);
.global .b8 $str[4] = {104, 105, 10};
.global .b8 $str$1[3] = {110, 111};
.visible .entry greet() {
	.reg .u64 %s;
	.param .b64 a; .param .b64 b; .param .b32 r;
	cvta.global.u64 %s, $str;
	st.param.b64 [a], %s; st.param.b64 [b], 0;
	call (r), vprintf, (a, b);
	ret;
}
.visible .entry fail() {
	.reg .u64 %s;
	.param .b64 a; .param .b64 b; .param .b32 c; .param .b64 d; .param .b64 e;
	cvta.global.u64 %s, $str$1;
	st.param.b64 [a], %s; st.param.b64 [b], %s; st.param.b32 [c], 7; st.param.b64 [d], %s; st.param.b64 [e], 1;
	call __assertfail, (a, b, c, d, e);
	ret;
}`

// pollUntilDone never waits in the driver, which would pass on what kernels have printed.
func (f *fixture) pollUntilDone(ticket worker.Ticket) *worker.Failure {
	for {
		if done, failure := f.Poll(ticket); done || failure != nil {
			return failure
		}
	}
}

func TestWhatAKernelPrintsComesOnceWithItsCommand(t *testing.T) {
	f := newFixture(t)
	l := f.loadPTX(printingKernels)
	if !l.functions["greet"].Prints || l.functions["fail"].Prints {
		t.Fatalf("%+v", l.functions)
	}
	saved, err := unix.Dup(unix.Stdout)
	if err != nil || kernelOutput.Start() != nil {
		t.Fatal(err)
	}
	defer func() { kernelOutput = capture.Stdout{} }()
	var texts []string
	for threads := range uint32(2) {
		c := launchOf(l.kernels["greet"], threads+1)
		c.Flags |= command.Prints
		if ticket, failure := f.submit(c); failure == nil && f.pollUntilDone(ticket) == nil {
			texts = append(texts, string(f.Output(nil)), string(f.Output(&ticket)), string(f.Output(&ticket)))
		}
	}
	if err := errors.Join(unix.Dup3(saved, unix.Stdout, 0), unix.Close(saved)); err != nil || !slices.Equal(texts, []string{"", "hi\n", "", "", "hi\nhi\n", ""}) {
		t.Fatalf("%q, %v", texts, err)
	}
}

func TestAFailedAssertionIsReportedAndNotPrinted(t *testing.T) {
	if inOwnProcess(t) {
		f := newFixture(t)
		long := strings.Replace(printingKernels, "[3] = {", "[203] = {"+strings.Repeat("45, ", 200), 1) // the messages outgrow C's buffer
		ticket, failure := f.submit(launchOf(f.loadPTX(long).kernels["fail"], 32))
		failure = cmp.Or(failure, f.pollUntilDone(ticket))
		f.fails(failure, worker.Broken, "CUDA_ERROR_ASSERT")
		if !failure.KernelSuspected || strings.Count(failure.Printed, "-no` failed.\n") != 32 {
			t.Fatalf("%+v", failure)
		}
		f.fails(f.Check(), worker.Broken)
	}
}

func TestErrorsAreSorted(t *testing.T) {
	for _, c := range []struct {
		results   []abi.CUresult
		severity  worker.Severity
		suspected bool
	}{
		{[]abi.CUresult{1, 209, 218, 400, 500, 701, 720}, worker.Refused, false},
		{[]abi.CUresult{2, 46}, worker.Scarce, false},
		{[]abi.CUresult{4, 201, 304, 802, 12345}, worker.Unwell, false},
		{[]abi.CUresult{214, 220, 226, 810, 911, 999}, worker.Broken, false},
		{[]abi.CUresult{700, 702, 714, 715, 716, 717, 718, 719}, worker.Broken, true},
	} {
		for _, r := range c.results {
			if f := classify(r); f.Severity != c.severity || f.KernelSuspected != c.suspected || f.Status != int32(r) {
				t.Errorf("%v gives %+v", r, f)
			}
		}
	}
}
