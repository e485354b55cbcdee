package cli

import (
	"unicode/utf8"

	"github.com/certfence/certfence/policy/finding"
)

// A Style is an ANSI rendition.
type Style string

// The styles.
const (
	Plain  Style = ""
	Bold   Style = "1"
	Faint  Style = "2"
	Red    Style = "1;31"
	Green  Style = "32"
	Yellow Style = "33"
)

// StyleOf is the colour of a verdict.
func StyleOf(verdict finding.Verdict) Style {
	switch verdict {
	case finding.Fail:
		return Red
	case finding.Warn, finding.Unknown:
		return Yellow
	case finding.Pass:
		return Green
	default:
		return Faint
	}
}

// Mark is a verdict's symbol, which shows the verdict even without colour.
func Mark(verdict finding.Verdict) string {
	switch verdict {
	case finding.Fail:
		return "✗"
	case finding.Warn:
		return "!"
	case finding.Unknown:
		return "?"
	case finding.Pass:
		return "✓"
	default:
		return "·"
	}
}

// A Span is text in one style. A Printer takes nothing else, and escapes every
// control character in it, so a tenant's text cannot drive the terminal.
type Span struct {
	style Style
	text  string
}

// Of puts text in the style.
func (s Style) Of(text string) Span { return Span{s, Clean(text)} }

func (s Span) width() int { return utf8.RuneCountInString(s.text) }

const maxSpanBytes = 8 << 10

// Clean makes text safe for one line of a terminal.
func Clean(text string) string { return finding.Printable(text, maxSpanBytes) }
