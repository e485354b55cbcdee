package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// The output formats.
const (
	Text  = "text"
	JSON  = "json"
	YAML  = "yaml"
	HTML  = "html"
	SARIF = "sarif"
)

// An Output is the value of the --output flag.
type Output struct {
	format  string
	offered []string
}

// AddFlag offers text, JSON, YAML and any further formats.
func (o *Output) AddFlag(cmd *cobra.Command, further ...string) {
	o.format, o.offered = Text, append([]string{Text, JSON, YAML}, further...)
	cmd.Flags().VarP(o, "output", "o", "output format: "+strings.Join(o.offered, ", "))
	Complete(cmd, "output", o.offered...)
}

// String implements pflag.Value.
func (o *Output) String() string { return o.format }

// Type implements pflag.Value.
func (*Output) Type() string { return "format" }

// Set implements pflag.Value.
func (o *Output) Set(format string) error {
	if !slices.Contains(o.offered, format) {
		return fmt.Errorf("use one of %s", strings.Join(o.offered, ", "))
	}
	o.format = format
	return nil
}

// Write encodes the report, or has text print it.
func (o *Output) Write(w io.Writer, report any, text func(*Printer)) error {
	switch o.format {
	case JSON:
		return WriteJSON(w, report)
	case YAML:
		return WriteYAML(w, report)
	default:
		printer := NewPrinter(w)
		text(printer)
		return printer.Flush()
	}
}
