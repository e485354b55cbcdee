package cli

import (
	"bufio"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"
)

// A Printer writes lines for a person. Its first error is kept for Flush.
type Printer struct {
	out    *bufio.Writer
	colour bool
	// width is zero where lines are not wrapped, as suits grep.
	width int
}

// NewPrinter colours and wraps text on a terminal. It honours NO_COLOR and COLUMNS.
func NewPrinter(w io.Writer) *Printer {
	width, isTerminal := terminalWidth(w)
	if columns, err := strconv.Atoi(os.Getenv("COLUMNS")); err == nil {
		width = columns
	}
	return &Printer{out: bufio.NewWriter(w), colour: isTerminal && os.Getenv("NO_COLOR") == "", width: width}
}

func terminalWidth(w io.Writer) (width int, isTerminal bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil
}

// Flush ends the output.
func (p *Printer) Flush() error { return p.out.Flush() }

// Line prints one line as it is.
func (p *Printer) Line(spans ...Span) {
	for _, span := range spans {
		if p.colour && span.style != Plain {
			p.write("\x1b[" + string(span.style) + "m" + span.text + "\x1b[0m")
		} else {
			p.write(span.text)
		}
	}
	p.write("\n")
}

func (p *Printer) write(text string) { _, _ = p.out.WriteString(text) } // Flush returns the error

// Wrap prints text after a lead, and indents further lines as far.
func (p *Printer) Wrap(lead Span, spans ...Span) {
	p.Hang(lead, Plain.Of(strings.Repeat(" ", lead.width())), spans...)
}

// Hang prints text after a lead, and starts further lines with the indent.
func (p *Printer) Hang(lead, indent Span, spans ...Span) {
	line, used := []Span{lead}, lead.width()
	for _, span := range spans {
		for word := range strings.SplitAfterSeq(span.text, " ") {
			length := utf8.RuneCountInString(strings.TrimRight(word, " "))
			breakHelps := len(line) > 1 && used > indent.width()
			if p.width > 0 && length > 0 && breakHelps && used+length > p.width {
				last := &line[len(line)-1]
				last.text = strings.TrimRight(last.text, " ")
				p.Line(line...)
				line, used = []Span{indent}, indent.width()
			}
			if last := &line[len(line)-1]; len(line) > 1 && last.style == span.style {
				last.text += word
			} else {
				line = append(line, Span{span.style, word})
			}
			used += utf8.RuneCountInString(word)
		}
	}
	p.Line(line...)
}

// Table prints rows in aligned columns. A row's last cell may be as wide as it
// likes, and is wrapped. text/tabwriter would count the colours as text.
func (p *Printer) Table(indent string, rows [][]Span) {
	const gap = 2
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row[:len(row)-1] {
			widths[i] = max(widths[i], cell.width()+gap)
		}
	}
	for _, row := range rows {
		line, used := []Span{Plain.Of(indent)}, len(indent)
		for i, cell := range row[:len(row)-1] {
			line = append(line, cell, Plain.Of(strings.Repeat(" ", widths[i]-cell.width())))
			used += widths[i]
		}
		p.Hang(Span{}, Plain.Of(strings.Repeat(" ", used)), append(line, row[len(row)-1])...)
	}
}

// Notes ends a report with its caveats, if it has any.
func (p *Printer) Notes(notes []string) {
	if len(notes) > 0 {
		p.Line()
	}
	for _, note := range notes {
		p.Wrap(Span{}, Faint.Of(note))
	}
}
