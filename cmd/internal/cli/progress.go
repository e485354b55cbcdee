package cli

import (
	"fmt"
	"io"
	"sync"
)

// Progress is one line that rewrites itself on a terminal, and is silent
// anywhere else. It is safe for concurrent use.
type Progress struct {
	mu    sync.Mutex
	out   io.Writer
	width int
}

// NewProgress writes to standard error.
func NewProgress(stderr io.Writer) *Progress {
	width, isTerminal := terminalWidth(stderr)
	if !isTerminal {
		stderr = io.Discard
	}
	return &Progress{out: stderr, width: width}
}

// Show replaces the line.
func (p *Progress) Show(format string, args ...any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// Truncate the line, since one that wraps cannot be erased.
	_, _ = fmt.Fprintf(p.out, "\r\x1b[K%.*s", max(p.width-1, 0), Clean(fmt.Sprintf(format, args...)))
}

// Clear removes the line.
func (p *Progress) Clear() { p.Show("") }
