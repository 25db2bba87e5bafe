package table

import (
	"regexp"
	"strings"
)

// family is the precisions in which a call comes.
type family struct {
	letters []string
	// rows has, for each precision, its part of the symbol and then a type for each letter.
	rows [][]string
}

var (
	familyMark = regexp.MustCompile(`^\w*\{(\w+)\}`)
	identifier = regexp.MustCompile(`\w+`)
)

func (p *parser) beginFamily(text string) error {
	words := strings.Fields(text)
	if len(words) == 0 {
		return errNotation
	}
	f := &family{letters: words[1:]}
	if p.families == nil {
		p.families = map[string]*family{}
	}
	p.families[words[0]] = f
	p.member = func(line string, _ Only) error {
		row := strings.Fields(line)
		if len(row) != len(words) {
			return errNotation
		}
		f.rows = append(f.rows, row)
		return nil
	}
	return nil
}

// replaceWords replaces whole identifiers.
func replaceWords(text string, replacements map[string]string) string {
	return identifier.ReplaceAllStringFunc(text, func(word string) string {
		if replacement, ok := replacements[word]; ok {
			return replacement
		}
		return word
	})
}

// variants returns the text of each call that a line stands for.
func (p *parser) variants(text string) []string {
	if before, after, wide := strings.Cut(text, ") wide"); wide {
		narrow := before + ")" + after
		symbol, rest, _ := strings.Cut(narrow, " ")
		return append(p.precisions(narrow), p.precisions(symbol+"_64 "+replaceWords(rest, map[string]string{"int": "int64_t"}))...)
	}
	return p.precisions(text)
}

func (p *parser) precisions(text string) (texts []string) {
	m := familyMark.FindStringSubmatch(text)
	if m == nil || p.families[m[1]] == nil {
		return []string{text}
	}
	f := p.families[m[1]]
	for _, row := range f.rows {
		types := map[string]string{}
		for i, letter := range f.letters {
			types[letter] = row[i+1]
		}
		texts = append(texts, strings.Replace(replaceWords(text, types), "{"+m[1]+"}", row[0], 1))
	}
	return texts
}
