package table

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
)

// Load reads the files of the library with a name.
func Load(name string) (*Library, error) { return load(name, "*") }

func load(name, part string) (*Library, error) {
	p := parser{Library: &Library{Name: name, typeNamed: map[string]*Type{}}}
	paths, _ := fs.Glob(files, name+"-"+part+".txt") // a bad pattern matches nothing
	if len(paths) == 0 {
		return nil, fmt.Errorf("there is no table named %q", name)
	}
	for _, path := range paths {
		text, _ := files.ReadFile(path) // the file is embedded
		for i, line := range strings.Split(string(text), "\n") {
			if err := p.line(line); err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, i+1, err)
			}
		}
	}
	return p.Library, p.assignRoles()
}

type parser struct {
	*Library
	section  string
	member   func(line string, only Only) error // takes the indented lines of the present entry
	families map[string]*family
}

var (
	onlyMark  = regexp.MustCompile(` @(\d+)\b`)
	callLine  = regexp.MustCompile(`^(\w+) (?:(\d+) )?(?:(ptds|ptsz) )?(.*?) ?\((.*)\)(?: = (\w+))?( custom)?$`)
	function  = regexp.MustCompile(`^(\w+) (.+?) ?\((.*)\)$`)
	constant  = regexp.MustCompile(`^(\w+) (-?\d+)(?: "(.*)")?$`)
	variables = regexp.MustCompile(`^((?:const )?(?:unsigned (?:char|short|long long)|long long|\w+)) (.+)$`)
	variable  = regexp.MustCompile(`^(\**)(\w+)(?:\[(\d+)\])?$`)
	role      = regexp.MustCompile(`^(.*?)(?::(\w+)(?:\((\S+)\))?)?$`)

	errNotation = errors.New("this line is not in the table's notation")
)

// number converts digits that a pattern has matched, and gives zero for none.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

func (p *parser) line(line string) error {
	if line == "" || line[0] == '#' {
		return nil
	}
	var only Only
	if m := onlyMark.FindStringSubmatch(line); m != nil {
		only = Only(number(m[1]))
		line = strings.Replace(line, m[0], "", 1)
	}
	if !strings.HasPrefix(line, "\t") {
		p.member = nil
		return p.entry(line, only)
	}
	if p.member == nil {
		return errNotation
	}
	return p.member(line[1:], only)
}

func (p *parser) entry(line string, only Only) error {
	word, rest, _ := strings.Cut(line, " ")
	switch word {
	case "section":
		p.section = rest
	case "feature":
		p.Features = append(p.Features, Feature{Name: rest})
	case "remedy":
		if len(p.Features) == 0 {
			return errNotation
		}
		feature := &p.Features[len(p.Features)-1]
		feature.Remedy = rest
		p.member = func(line string, _ Only) error {
			feature.Symbols = append(feature.Symbols, strings.Fields(line)...)
			return nil
		}
	case string(Local), string(Query), string(Create), string(Work), string(Refused):
		for _, text := range p.variants(rest) {
			if err := p.call(Class(word), text, only); err != nil {
				return err
			}
		}
	case "library":
		p.Status, p.Handle, _ = strings.Cut(rest, " ")
	case "uses":
		var err error
		p.Uses, err = load(rest, "types")
		return err
	case "family":
		return p.beginFamily(rest)
	default:
		return p.declare(Kind(word), rest, only)
	}
	return nil
}

func (p *parser) call(class Class, text string, only Only) error {
	m := callLine.FindStringSubmatch(text)
	if m == nil {
		return errNotation
	}
	params, err := parseParams(m[5])
	p.Calls = append(p.Calls, Call{class, m[1], p.section, number(m[2]), m[3], m[4], params, m[6], only, m[7] != ""})
	return err
}

func (p *parser) add(t *Type) *Type {
	p.Types = append(p.Types, t)
	if t.Kind != Constants {
		p.typeNamed[t.Name] = t
	}
	return t
}

func (p *parser) declare(kind Kind, rest string, only Only) error {
	name, after, _ := strings.Cut(rest, " ")
	switch kind {
	case Handle, Opaque:
		for name := range strings.FieldsSeq(rest) {
			p.add(&Type{Kind: kind, Name: name, Only: only})
		}
	case Alias:
		p.add(&Type{Kind: kind, Name: name, Base: after, Only: only})
	case Callback:
		m := function.FindStringSubmatch(rest)
		if m == nil {
			return errNotation
		}
		params, err := parseParams(m[3])
		p.add(&Type{Kind: kind, Name: name, Base: m[2], Fields: params, Only: only})
		return err
	case Enum, Constants:
		t := p.add(&Type{Kind: kind, Name: name, Only: only})
		p.member = func(line string, only Only) error {
			m := constant.FindStringSubmatch(line)
			if m == nil {
				return errNotation
			}
			t.Members = append(t.Members, Constant{m[1], int64(number(m[2])), m[3], only})
			return nil
		}
	case Struct, Union:
		t := p.add(&Type{Kind: kind, Name: name, Unnamed: after == "unnamed", Only: only})
		p.member = func(line string, only Only) error {
			fields, err := parseVariables(line, only)
			t.Fields = append(t.Fields, fields...)
			return err
		}
	default:
		return errNotation
	}
	return nil
}

// parseVariables reads a type and the names that have it.
func parseVariables(text string, only Only) (list []Variable, err error) {
	m := variables.FindStringSubmatch(text)
	if m == nil {
		return nil, errNotation
	}
	for name := range strings.FieldsSeq(m[2]) {
		v := variable.FindStringSubmatch(name)
		if v == nil {
			return nil, errNotation
		}
		list = append(list, Variable{Base: m[1], Stars: len(v[1]), Name: v[2], Count: number(v[3]), Only: only})
	}
	return list, nil
}

func parseParams(text string) (params []Variable, err error) {
	if text == "" {
		return nil, nil
	}
	for param := range strings.SplitSeq(text, ", ") {
		m := role.FindStringSubmatch(param)
		if m == nil {
			return nil, errNotation
		}
		plain := strings.Replace(m[1], " *const *", " **", 1)
		one, err := parseVariables(plain, 0)
		if err != nil || len(one) != 1 {
			return nil, errNotation
		}
		one[0].ConstList, one[0].Role, one[0].Given = plain != m[1], Role(m[2]), m[3]
		params = append(params, one[0])
	}
	return params, nil
}
