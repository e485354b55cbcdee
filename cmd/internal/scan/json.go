package scan

import (
	"bufio"
	"bytes"
	"io"
	"slices"

	"github.com/certfence/certfence/cmd/internal/cli"
)

// itemsAtOnce is how many items of a long list are encoded together.
const itemsAtOnce = 500

// writeJSON gives the same bytes as cli.WriteJSON. That would hold the text of a large fleet's report in memory
// three times over. So the report is encoded with its long lists empty, and these are filled in as it is written.
func (r *report) writeJSON(w io.Writer) error {
	outline := *r
	outline.Causes, outline.Certificates = make([]*cause, len(r.Causes)), []certificate{}
	for i, c := range r.Causes {
		empty := *c
		empty.Findings = []*entry{}
		outline.Causes[i] = &empty
	}
	var text bytes.Buffer
	if err := cli.WriteJSON(&text, outline); err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	for _, c := range r.Causes {
		if err := fillList(out, &text, "      ", "findings", c.Findings); err != nil {
			return err
		}
	}
	if err := fillList(out, &text, "  ", "certificates", r.Certificates); err != nil {
		return err
	}
	_, _ = text.WriteTo(out) // Flush returns the error
	return out.Flush()
}

// fillList copies the outline as far as the next empty list of that key, and writes the items into it.
func fillList[T any](out *bufio.Writer, outline *bytes.Buffer, indent, key string, items []T) error {
	opening := "\n" + indent + `"` + key + `": [`
	_, _ = out.Write(outline.Next(bytes.Index(outline.Bytes(), []byte(opening)) + len(opening)))
	var text bytes.Buffer
	separator := ""
	for chunk := range slices.Chunk(items, itemsAtOnce) {
		text.Reset()
		if err := cli.WriteJSON(&text, chunk); err != nil {
			return err
		}
		inner := bytes.TrimSuffix(bytes.TrimPrefix(text.Bytes(), []byte("[")), []byte("\n]\n"))
		_, _ = out.WriteString(separator)
		_, _ = out.Write(bytes.ReplaceAll(inner, []byte("\n"), []byte("\n"+indent)))
		separator = ","
	}
	if len(items) > 0 {
		_, _ = out.WriteString("\n" + indent)
	}
	return nil
}
