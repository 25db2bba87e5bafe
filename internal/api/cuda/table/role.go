package table

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
)

// Role says how a parameter of a forwarded call reaches the worker's library.
//
// A call is encoded as its [Call.ID] in four bytes, followed by its parameters in order. A number is an unsigned varint, and a string is
// a number and that many bytes. Device addresses and scalars are not part of this description: see op.LibraryCall.
type Role string

// The roles, as the table spells them. A COUNT is a number or the name of a parameter. It may also be any other expression, if the
// library's rules in the worker can compute it. The count of a pointer to void is in bytes.
const (
	// AsValue, or value(EXPRESSION), is a number: an integer, or the bits of a float or a double. It is the role of what has no other.
	AsValue Role = "value"
	// AsVarying is a double that may change from call to call. It goes with the scalars, and so leaves the description as it is.
	AsVarying Role = "varying"
	// AsHandle is the role of the library's handle. The library's own code encodes its state, as a string and one device address.
	AsHandle Role = "handle"
	// AsStream is the role of a cudaStream_t. It is the command's stream, and the worker passes its own.
	AsStream Role = "stream"
	// AsDevice is a device address, and the role of any other pointer in a work call.
	AsDevice Role = "device"
	// AsWorkspace, workspace(SIZE), is device memory that holds nothing between calls. The worker may pass its own instead.
	AsWorkspace Role = "workspace"
	// AsScalar, scalar[(BYTES[;COUNT])], is a value such as alpha, in host memory unless a pointer mode says otherwise.
	// It is encoded as its size, or as zero if it is on the device. With a COUNT it is a list, which cannot be on the device.
	AsScalar Role = "scalar"
	// AsResult, result[(BYTES)], is a value that work stores where the pointer mode says. The worker always gets a device address.
	AsResult Role = "result"
	// AsInfo is an int in host memory, which gets zero or the negated position of a bad argument.
	AsInfo Role = "info"
	// AsArray, array(COUNT), is a list in host memory that the call reads. It is encoded as a string.
	AsArray Role = "array"
	// AsOut, out[(COUNT)], is host memory that a query fills. It is encoded as its size.
	AsOut Role = "out"
	// AsOptional is AsOut for a pointer that may be null.
	AsOptional Role = "optional"
	// AsInOut is one value in host memory that a query reads and changes. It is encoded as a string.
	AsInOut Role = "inout"
	// AsDescriptor is the role of each type that a create call makes. It is encoded as a number of calls and those calls, which make and set it.
	AsDescriptor Role = "descriptor"
	// AsMade, AsTarget and AsEnded are the descriptor that a create call makes, sets or destroys.
	AsMade   Role = "made"
	AsTarget Role = "target"
	AsEnded  Role = "ended"
	// AsAttribute, attribute(NAME;SIZE), is the value of the attribute that an earlier parameter names: a device address, or else a string.
	AsAttribute Role = "attribute"
)

// roleArguments has the least and the most arguments of each role.
var roleArguments = map[Role][2]int{
	AsValue: {0, 1}, AsVarying: {}, AsHandle: {}, AsStream: {}, AsDevice: {}, AsWorkspace: {1, 1}, AsScalar: {0, 2}, AsResult: {0, 1}, AsInfo: {}, AsArray: {1, 1},
	AsOut: {0, 1}, AsOptional: {0, 1}, AsInOut: {}, AsDescriptor: {}, AsMade: {}, AsTarget: {}, AsEnded: {}, AsAttribute: {2, 2},
}

// Arguments returns the arguments of a parameter's role.
func (v Variable) Arguments() []string {
	return strings.FieldsFunc(v.Given, func(r rune) bool { return r == ';' })
}

// Unqualified returns the variable's Base without const.
func (v Variable) Unqualified() string { return strings.TrimPrefix(v.Base, "const ") }

// ID stands for the call in a description. It does not change when the table grows.
func (c Call) ID() uint32 { return crc32.ChecksumIEEE([]byte(c.Symbol)) }

// Named returns the index of the parameter with a name, or -1.
func (c Call) Named(name string) int {
	return slices.IndexFunc(c.Params, func(v Variable) bool { return v.Name == name })
}

// WithRole returns the index of the first parameter with a role, or -1.
func (c Call) WithRole(role Role) int {
	return slices.IndexFunc(c.Params, func(v Variable) bool { return v.Role == role })
}

// Forwarded returns the calls whose parameters have roles.
func (l *Library) Forwarded() []Call { return l.CallsOf(Create, Query, Work) }

// DescriptorCall returns the call that makes a type of descriptor, or that ends it, and whether there is one.
func (l *Library) DescriptorCall(typeName string, role Role) (Call, bool) {
	for _, c := range l.Calls {
		if c.Class != Create {
			continue
		}
		if i := c.WithRole(role); i >= 0 && c.Params[i].Unqualified() == typeName {
			return c, true
		}
	}
	return Call{}, false
}

func (l *Library) assignRoles() error {
	if l.Status == "" {
		return nil
	}
	for _, c := range l.Forwarded() {
		for i := range c.Params {
			v := &c.Params[i]
			if v.Role == "" {
				v.Role = l.usualRole(c, *v)
			}
			bounds, known := roleArguments[v.Role]
			if count := len(v.Arguments()); !known || count < bounds[0] || count > bounds[1] {
				return fmt.Errorf("the parameter %s of %s needs a role, with the right arguments", v.Name, c.Symbol)
			}
		}
	}
	return nil
}

// usualRole returns the role of a parameter that is given none, or nothing if it must be given one.
func (l *Library) usualRole(c Call, v Variable) Role {
	name := v.Unqualified()
	switch {
	case v.Stars > 0 && c.Class == Work:
		return AsDevice
	case v.Stars > 0:
		return ""
	case name == l.Handle:
		return AsHandle
	case name == "cudaStream_t":
		return AsStream
	case l.SizeOf(name) > 0:
		return AsValue
	}
	if _, ok := l.DescriptorCall(name, AsMade); ok {
		return AsDescriptor
	}
	return ""
}

var ownSizes = map[string]int{
	"void": 1, "char": 1, "unsigned char": 1, "int8_t": 1, "uint8_t": 1, "unsigned short": 2, "int": 4, "unsigned": 4, "int32_t": 4, "uint32_t": 4, "float": 4,
	"double": 8, "size_t": 8, "int64_t": 8, "uint64_t": 8, "long long": 8, "unsigned long long": 8,
}

// SizeOf returns the bytes of a type that holds no pointer, and zero for any other. A void counts as one byte.
func (l *Library) SizeOf(typeName string) int {
	size, _ := l.layoutOf(typeName)
	return size
}

func (l *Library) layoutOf(typeName string) (size, alignment int) {
	t := l.Type(typeName)
	switch {
	case t == nil:
		return ownSizes[typeName], ownSizes[typeName]
	case t.Kind == Enum:
		return 4, 4
	case t.Kind == Alias:
		return l.layoutOf(t.Base)
	case t.Kind != Struct || len(t.Fields) == 0:
		return 0, 0
	}
	roundUp := func(n, unit int) int { return (n + unit - 1) / unit * unit }
	for _, f := range t.Fields {
		fieldSize, fieldAlignment := l.layoutOf(f.Unqualified())
		if fieldSize == 0 || f.Stars > 0 {
			return 0, 0
		}
		size = roundUp(size, fieldAlignment) + fieldSize*max(f.Count, 1)
		alignment = max(alignment, fieldAlignment)
	}
	return roundUp(size, alignment), alignment
}

// Attribute is what the table says of the value of an attribute.
type Attribute struct {
	Constant
	// Size is zero for an attribute that is refused.
	Size int
	// OnDevice says that the value is a device address.
	OnDevice bool
	Default  int64
}

// Attributes returns the members of an enum of attributes.
func (l *Library) Attributes(enum string) (list []Attribute) {
	for _, m := range l.Type(enum).Members {
		typeName, digits, _ := strings.Cut(m.Text, " ")
		a := Attribute{Constant: m, Size: l.SizeOf(typeName)}
		a.Default, _ = strconv.ParseInt(digits, 10, 64) // with no digits the default is zero
		if typeName == "device" {
			a.Size, a.OnDevice = 8, true
		}
		list = append(list, a)
	}
	return list
}
