package forwarded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"durans/internal/api/cuda/table"
)

const (
	// maxListBytes bounds a list in host memory, as the thin libraries do, and maxHostBytes bounds all that one call makes the worker allocate.
	maxListBytes = 1 << 24
	maxHostBytes = 1 << 26
	// scalarRoom is what the library gets for each scalar. It is more than any type needs, so a client's wrong size cannot cause an overrun.
	scalarRoom = 64
	// maxNesting is how deep descriptors may lie in descriptors.
	maxNesting = 4
)

var errMalformed = errors.New("the description of a library's call is malformed")

// Call is a decoded call. Its Args are in the order of its Params.
type Call struct {
	*table.Call
	Args []Arg
	// OnDevice has a bit for each of the call's scalars and results that is on the device, starting with the lowest.
	OnDevice uint32
	// varies says that the call, or one that makes its descriptors, takes something that the description does not hold.
	varies bool
}

// Arg is a decoded argument.
type Arg struct {
	// Value is a value as the library will read it, or the size of a scalar or an output.
	Value uint64
	// Bytes is a handle's state, an array, or the value of an attribute. It is also where the library stores an output.
	Bytes []byte
	// Steps is the calls that make and set a descriptor. It is empty for a null descriptor.
	Steps []*Call
	// Passed is the word that the library last got for the argument.
	Passed uintptr

	onDevice bool    // the library gets one of the command's pointers
	place    int     // that pointer's index, or the offset of a scalar
	length   int     // the bytes of a scalar
	made     uintptr // the library's descriptor, once it exists
}

// Arg returns the argument for the parameter with a name, which the call must have.
func (c *Call) Arg(name string) *Arg { return &c.Args[c.Named(name)] }

// plan is a decoded description, with how much it takes from a command.
type plan struct {
	call                  *Call
	pointers, scalarBytes int
	hostBytes             int
}

type decoder struct {
	*catalogue
	plan
	rest []byte
	err  error
}

// decode reads a call of a class from the start of a text, and returns the rest of the text.
func (k *catalogue) decode(text []byte, class table.Class) (*plan, []byte, error) {
	d := decoder{catalogue: k, rest: text}
	d.call = d.readCall(0)
	d.require(d.err != nil || d.call.Class == class)
	if d.err != nil {
		return nil, nil, d.err
	}
	return &d.plan, d.rest, nil
}

func (d *decoder) require(ok bool) bool {
	if !ok && d.err == nil {
		d.err = errMalformed
	}
	return d.err == nil
}

func (d *decoder) take(size uint64) []byte {
	if !d.require(size <= uint64(len(d.rest))) {
		return nil
	}
	taken := d.rest[:size]
	d.rest = d.rest[size:]
	return taken
}

func (d *decoder) number() uint64 {
	value, size := binary.Uvarint(d.rest)
	if !d.require(size > 0) {
		return 0
	}
	d.take(uint64(size))
	return value
}

// allocate returns zeros whose address is a multiple of 16, which suits every type.
func (d *decoder) allocate(size uint64) []byte {
	if !d.require(size <= uint64(maxHostBytes-d.hostBytes)) {
		return nil
	}
	d.hostBytes += int(size)
	return make([]byte, size, (size+15)&^15)
}

func (d *decoder) copyOfString() []byte {
	text := d.take(d.number())
	kept := d.allocate(uint64(len(text)))
	copy(kept, text)
	return kept
}

func (d *decoder) takePointer(c *Call, a *Arg) {
	a.onDevice, a.place = true, d.pointers
	d.pointers++
	c.varies = true
}

func (d *decoder) readCall(depth int) *Call {
	id := d.take(4)
	if !d.require(depth <= maxNesting) {
		return nil
	}
	known := d.calls[binary.LittleEndian.Uint32(id)]
	if known == nil {
		d.err = fmt.Errorf("this worker does not know the call %#x of %s", id, d.table.Name)
		return nil
	}
	c := &Call{Call: known, Args: make([]Arg, len(known.Params))}
	for i := 0; i < len(c.Args) && d.err == nil; i++ {
		d.readArg(c, c.Params[i], &c.Args[i], depth)
	}
	// A list's count may be a later parameter.
	for i := 0; i < len(c.Args) && d.err == nil; i++ {
		d.checkArg(c, c.Params[i], &c.Args[i])
	}
	d.placeScalars(c)
	return c
}

func (d *decoder) readArg(c *Call, v table.Variable, a *Arg, depth int) {
	switch v.Role {
	case table.AsValue:
		a.Value = d.number()
		if d.table.SizeOf(v.Unqualified()) == 4 && v.Unqualified() != "float" {
			a.Value = uint64(int32(a.Value))
		}
	case table.AsHandle:
		a.Bytes = d.copyOfString()
		d.takePointer(c, a)
	case table.AsDevice, table.AsWorkspace, table.AsResult:
		d.takePointer(c, a)
	case table.AsScalar:
		if a.Value = d.number(); a.Value == 0 {
			d.takePointer(c, a)
		}
	case table.AsInfo:
		a.Bytes = d.allocate(4)
	case table.AsMade:
		a.Bytes = d.allocate(8)
	case table.AsArray, table.AsInOut:
		a.Bytes = d.copyOfString()
	case table.AsOut, table.AsOptional:
		a.Bytes = d.allocate(d.number())
	case table.AsAttribute:
		d.readAttribute(c, v, a)
	case table.AsDescriptor:
		d.readDescriptor(c, v, a, depth)
	}
}

func (d *decoder) attribute(c *Call, v table.Variable) table.Attribute {
	named := c.Named(v.Arguments()[0])
	list := d.attributes[c.Params[named].Unqualified()]
	i := slices.IndexFunc(list, func(a table.Attribute) bool { return uint64(a.Value) == c.Args[named].Value })
	if !d.require(i >= 0 && list[i].Size > 0) {
		return table.Attribute{}
	}
	return list[i]
}

func (d *decoder) readAttribute(c *Call, v table.Variable, a *Arg) {
	if d.attribute(c, v).OnDevice {
		a.Bytes = d.allocate(8)
		d.takePointer(c, a)
	} else {
		a.Bytes = d.copyOfString()
	}
}

func (d *decoder) readDescriptor(c *Call, v table.Variable, a *Arg, depth int) {
	role := table.AsMade
	for count := d.number(); count > 0; count-- {
		step := d.readCall(depth + 1)
		if d.err != nil {
			return
		}
		i := step.WithRole(role)
		if !d.require(step.Class == table.Create && i >= 0 && step.Params[i].Unqualified() == v.Unqualified()) {
			return
		}
		a.Steps = append(a.Steps, step)
		c.varies = c.varies || step.varies
		role = table.AsTarget
	}
}

// count returns the number of elements that the library will take a list to have.
func (d *decoder) count(c *Call, v table.Variable, argument int) int {
	given := v.Arguments()
	if argument >= len(given) {
		return 1
	}
	count, err := strconv.ParseInt(given[argument], 10, 64)
	if i := c.Named(given[argument]); i >= 0 {
		count = int64(c.Args[i].Value)
		// A count with no sign that looks negative is huge.
		d.require(count >= 0 || slices.Contains([]string{"int", "int64_t"}, c.Params[i].Unqualified()))
	} else if err != nil && d.require(d.rules.Count != nil) {
		count = d.rules.Count(c, v.Name)
	}
	if !d.require(count <= maxListBytes) {
		return 0
	}
	return int(max(count, 0))
}

// checkArg checks that the library will stay inside the host memory that it is given.
func (d *decoder) checkArg(c *Call, v table.Variable, a *Arg) {
	switch v.Role {
	case table.AsArray, table.AsInOut, table.AsOut, table.AsOptional:
		size := d.table.SizeOf(v.Unqualified())
		if v.Stars == 2 && v.Role == table.AsOut { // the library stores an address
			size = 8
		} else {
			d.require(v.Stars == 1)
		}
		d.require(size > 0 && len(a.Bytes) == size*d.count(c, v, 0))
	case table.AsAttribute:
		size := d.attribute(c, v).Size
		d.require(len(a.Bytes) == size && c.Arg(v.Arguments()[1]).Value == uint64(size))
	case table.AsVarying:
		a.place = d.scalarBytes
		d.scalarBytes += 8
		c.varies = true
	case table.AsScalar:
		if a.onDevice {
			d.require(len(v.Arguments()) < 2)
		} else if count := d.count(c, v, 1); d.require(a.Value <= scalarRoom) {
			a.Bytes = d.allocate(uint64(scalarRoom * max(count, 1)))
			a.place, a.length = d.scalarBytes, int(a.Value)*count
			d.scalarBytes += a.length
			c.varies = true
		}
	}
}

// placeScalars checks that the library will look for each scalar where it is. It would otherwise read the host's memory at a client's address.
func (d *decoder) placeScalars(c *Call) {
	var present uint32
	for i, v := range c.Params {
		if v.Role == table.AsScalar || v.Role == table.AsResult {
			bit := present + 1
			present |= bit
			if c.Args[i].onDevice {
				c.OnDevice |= bit
			}
		}
	}
	var expected uint32
	if present != 0 && d.err == nil && d.rules.OnDevice != nil {
		expected = d.rules.OnDevice(c)
	}
	d.require(c.OnDevice == expected&present)
}
