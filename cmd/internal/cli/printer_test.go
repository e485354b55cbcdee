package cli

import (
	"strings"
	"testing"
)

func printed(t *testing.T, columns string, colour bool, draw func(*Printer)) string {
	t.Helper()
	t.Setenv("COLUMNS", columns)
	var out strings.Builder
	p := NewPrinter(&out)
	p.colour = colour
	draw(p)
	if err := p.Flush(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPrinter(t *testing.T) {
	wrap := func(p *Printer) { p.Wrap(Plain.Of("> "), Red.Of("one two "), Plain.Of("three four")) }
	table := func(p *Printer) {
		p.Table("", [][]Span{{Red.Of("a"), Plain.Of("b c d e f")}, {Plain.Of("long"), Plain.Of("g")}})
	}
	for name, tt := range map[string]struct {
		columns string
		colour  bool
		draw    func(*Printer)
		want    string
	}{
		"a pipe gets whole lines":        {"", false, wrap, "> one two three four\n"},
		"lines wrap under the lead":      {"12", false, wrap, "> one two\n  three four\n"},
		"colour takes no width":          {"12", true, wrap, "> \x1b[1;31mone two\x1b[0m\n  three four\n"},
		"a last cell wraps in its place": {"12", false, table, "a     b c d\n      e f\nlong  g\n"},
		"but not before its first word":  {"6", false, table, "a     b\n      c\n      d\n      e\n      f\nlong  g\n"},
		"a tenant's text stays text":     {"", true, func(p *Printer) { p.Line(Plain.Of("\x1b[2J\r\n\u202e")) }, `\x1b[2J\r\n\u202e` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := printed(t, tt.columns, tt.colour, tt.draw); got != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}
