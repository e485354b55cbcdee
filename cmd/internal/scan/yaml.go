package scan

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
)

// itemsAtOnce is how many items of a long list are encoded together.
const itemsAtOnce = 200

// writeYAML writes the long lists a part at a time, since the encoder holds about ten times what it is given.
func (r *report) writeYAML(w io.Writer) error {
	head := *r
	if len(r.Causes) > 0 {
		head.Causes = nil
	}
	if len(r.Certificates) > 0 {
		head.Certificates = nil
	}
	if err := cli.WriteYAML(w, head); err != nil {
		return err
	}
	for i, c := range r.Causes {
		outline := *c
		outline.Findings = nil
		if err := writeItems(w, "", "causes", []*cause{&outline}, i == 0); err != nil {
			return err
		}
		if err := writeItems(w, "  ", "findings", c.Findings, true); err != nil {
			return err
		}
	}
	return writeItems(w, "", "certificates", r.Certificates, true)
}

// writeItems continues a list, or starts it under its key.
func writeItems[T any](w io.Writer, indent, key string, items []T, start bool) error {
	for chunk := range slices.Chunk(items, itemsAtOnce) {
		var text, indented bytes.Buffer
		if start {
			text.WriteString(key + ":\n")
			start = false
		}
		if err := cli.WriteYAML(&text, chunk); err != nil {
			return err
		}
		for line := range strings.Lines(text.String()) {
			indented.WriteString(indent + line)
		}
		if _, err := indented.WriteTo(w); err != nil {
			return err
		}
	}
	return nil
}
