// Package table is the one description of CUDA's calls, types and constants. Package gen derives from it the libraries' exports, the
// worker's bindings, our C header and the list in the docs. The table holds names and numbers only, and a test compares all of them
// with the headers of CUDA 12 and 13.
//
// # Notation
//
// A file is a list of entries. An entry is a line and the indented lines below it. A line that begins with # is a comment.
// "@12" or "@13" at the end of a line says that only that major version of CUDA has the entry or member.
//
//	handle NAME...                 pointers that the program cannot look into
//	opaque NAME...                 structures that are only ever pointed to
//	alias NAME TYPE
//	callback NAME RESULT (PARAMS)
//	enum NAME                      with a line NAME VALUE ["TEXT"] for each member
//	constants [TYPE]               the same, for macros
//	struct NAME, union NAME        with a line TYPE FIELD... for each run of fields; a field is NAME, *NAME or NAME[COUNT]
//	struct NAME unnamed            a type that has no name in CUDA's headers
//	section TITLE                  a heading for the calls that follow
//	CLASS SYMBOL [SINCE] [ptds|ptsz] [RESULT] (PARAMS) [= TARGET]
//	feature TEXT                   followed by "remedy TEXT", with the symbols that are refused on the lines below
//
// SINCE is the version of CUDA from which cuGetProcAddress gives that symbol. With ptds or ptsz the call has a second symbol with
// that suffix, for which the null stream is the calling thread's own. RESULT is left out for the library's error code.
//
// The runtime's calls have no SINCE, and their class says only whether they need a context: a call of any class but local makes
// one current. TARGET is the driver's call that does all the work. It takes the same arguments, and zero for any further parameter.
// A call with a RESULT is written wholly by hand, since it must work without a driver.
//
// # Libraries that the worker runs
//
// The calls of a library such as cuBLAS are forwarded: a thin library (../thin) encodes each, and the worker (../binding/forwarded)
// decodes it and calls NVIDIA's. Both follow the [Role] of each parameter. These tables have more entries:
//
//	library STATUS HANDLE          the types of the library's error code and of its handle
//	uses NAME                      another table, whose file NAME-types.txt this one may use
//	family NAME LETTER...          with a line PART TYPE... for each precision
//	CLASS SYMBOL (PARAMS) [wide] [custom]
//
// A parameter is TYPE NAME[:ROLE[(ARGUMENT;...)]], with no space in the role. An argument is an expression in C, over the parameters.
// A SYMBOL that has "{NAME}" stands for a call for each line of that family, with PART in that place and each TYPE in place of its LETTER.
// With "wide" there is also a symbol that ends in _64, for which each int is an int64_t.
// With "custom" the export is written by hand, and may use the generated function encode_SYMBOL.
//
//	local    is written by hand, and never reaches the worker
//	create   makes, sets or destroys a descriptor. The descriptor records the call, and the worker repeats it before the descriptor's use,
//	         so the library's verdict on it comes then. A later call with the same symbol takes the place of an earlier one
//	query    is put to the worker's library, once for each list of arguments. Only the alignment of a device address crosses
//	work     is a command on a stream
//
// The TEXT of an enum's member says that the member is an attribute that can be forwarded: it is "device" for a device address,
// and otherwise "TYPE [DEFAULT]".
package table

import (
	"embed"
	"regexp"
	"slices"
)

//go:embed *.txt
var files embed.FS

// Library is all that the table says of one of CUDA's libraries.
type Library struct {
	// Name, such as "driver", begins the names of the library's files.
	Name string
	// Status and Handle are the types of the error code and the handle of a library that the worker runs.
	Status, Handle string
	// Uses is the table whose types this one also names, if any.
	Uses      *Library
	Types     []*Type
	Calls     []Call
	Features  []Feature
	typeNamed map[string]*Type
}

// Kind is what sort of type a Type is.
type Kind string

// The kinds, as the table spells them.
const (
	Handle    Kind = "handle"
	Opaque    Kind = "opaque"
	Alias     Kind = "alias"
	Callback  Kind = "callback"
	Enum      Kind = "enum"
	Constants Kind = "constants"
	Struct    Kind = "struct"
	Union     Kind = "union"
)

// Only is the one major version of CUDA that has something, or zero if all have it.
type Only int

// In reports whether a major version has the thing.
func (o Only) In(major int) bool { return o == 0 || int(o) == major }

// Type is a C type, or a list of macros.
type Type struct {
	Kind Kind
	// Name is, for Constants, the type that each is cast to, if any.
	Name    string
	Unnamed bool
	// Base is the type of an Alias, or the result of a Callback.
	Base string
	// Fields are those of a Struct or Union, or the parameters of a Callback.
	Fields  []Variable
	Members []Constant
	Only
}

// Constant is a member of an enum, or a macro. An error code may have the Text that describes it.
type Constant struct {
	Name  string
	Value int64
	Text  string
	Only
}

// Variable is a parameter or a field.
type Variable struct {
	// Base is the type without its stars, such as "const char".
	Base  string
	Stars int
	Name  string
	// Count is the length of an array, and otherwise zero.
	Count int
	Only
	// ConstList says that the type has two stars, with const between them.
	ConstList bool
	// Role is set for the parameters of a forwarded call. Given is what the table has in parentheses after it.
	Role  Role
	Given string
}

// Class says how Durans serves a call.
type Class string

// The classes, as the table spells them.
const (
	// Local calls are answered in C, and never start or enter Go.
	Local Class = "local"
	// Query calls change nothing, and may ask a worker.
	Query Class = "query"
	// Create calls make, change or destroy an object.
	Create Class = "create"
	// Work calls queue work for a device, or wait for it.
	Work Class = "work"
	// Refused calls have a signature only because the worker makes them. A Feature lists each.
	Refused Class = "refused"
)

// Call is a function whose signature the table has.
type Call struct {
	Class   Class
	Symbol  string
	Section string
	Since   int
	// PerThread is "ptds", "ptsz" or empty.
	PerThread string
	// Result is empty for the library's error code.
	Result string
	Params []Variable
	// Target is, for a call of the runtime, the driver's call that it only passes its arguments to.
	Target string
	Only
	// Custom says that the export of a forwarded call is written by hand.
	Custom bool
}

// Feature is something that Durans does not support, with the symbols that it refuses.
type Feature struct {
	Name, Remedy string
	Symbols      []string
}

var suffixes = regexp.MustCompile(`(_v\d+)?(_pt[sd][sz])?$`)

// BaseName returns a symbol without its suffixes, which is the name that programs write and that cuGetProcAddress takes.
func BaseName(symbol string) string { return suffixes.ReplaceAllString(symbol, "") }

// Type returns the type with a name, or nil for one of C's own.
func (l *Library) Type(name string) *Type {
	if t := l.typeNamed[name]; t != nil || l.Uses == nil {
		return t
	}
	return l.Uses.Type(name)
}

// Call returns the first call with a symbol, and whether there is one.
func (l *Library) Call(symbol string) (Call, bool) {
	i := slices.IndexFunc(l.Calls, func(c Call) bool { return c.Symbol == symbol })
	if i < 0 {
		return Call{}, false
	}
	return l.Calls[i], true
}

// CallsOf returns the calls of some classes, in the table's order.
func (l *Library) CallsOf(classes ...Class) []Call {
	return slices.DeleteFunc(slices.Clone(l.Calls), func(c Call) bool { return !slices.Contains(classes, c.Class) })
}
