package report

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"

	"durans/internal/inject/store"
	"durans/internal/prose"
)

//go:embed page
var pageFiles embed.FS

// HTML returns the page, which has no script and needs no other file.
func (r *Report) HTML() ([]byte, error) {
	page, err := template.New("page.html").Funcs(template.FuncMap{
		"command": prose.Command,
		"text":    prose.Printable,
		"code":    code,
		"number":  number,
		"count":   count,
		"percent": percent,
		"rates":   rates,
		"failed":  func(t store.Tally) rate { return newRate("", t.Crash+t.Hang, t.Runs) },
		"causes":  causes,
		"charts":  r.charts,
		"shade":   shadeOf,
		"ramp":    Shade,
		"scale":   func() []float64 { return []float64{0, 0.25, 0.5, 0.75, 1} },
		"typed":   func() bool { return r.Rule.Type != "" },
		"fewRuns": func() int { return fewRuns },
		"picture": func(m *Map) (template.URL, error) {
			url, err := m.dataURL()
			return template.URL(url), err
		},
	}).ParseFS(pageFiles, "page/*")
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	err = page.Execute(&out, r)
	return out.Bytes(), err
}

// code makes visible whatever in a line of source a browser would hide, or use to reorder the rest.
func code(line string) string {
	var out strings.Builder
	for _, r := range line {
		if r == '\t' || unicode.IsGraphic(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "<U+%04X>", r)
		}
	}
	return out.String()
}

func number(n any) string {
	if wide, ok := n.(uint64); ok {
		return humanize.Comma(int64(wide))
	}
	return humanize.Comma(int64(n.(int)))
}

func count(n int, noun string) string {
	return strings.Replace(prose.Count(n, noun), fmt.Sprint(n), number(n), 1)
}

// percent never rounds a share to none or to all.
func percent(share float64) string {
	switch {
	case 0 < share && share < 0.0005:
		return "<0.1"
	case 0.9995 <= share && share < 1:
		return ">99.9"
	}
	return fmt.Sprintf("%.1f", 100*share)
}
