package main

import (
	"bufio"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/certfence/certfence/test/lab"
)

// measureRefusals gives check and scan files that are past a limit of nesting or count.
func measureRefusals(ctx context.Context, l *lab.Lab, r *report) error {
	const list = `{"apiVersion": "v1", "kind": "List", "items": [`
	for _, input := range []struct {
		what                   string
		head, body, tail, ends string
		times                  int
	}{
		{what: "Lists nested 4,000 deep", body: list + strings.Repeat(" ", 230), ends: "]}", times: 4000},
		{what: "the same in YAML", head: "# YAML\n", body: list + strings.Repeat(" ", 230), ends: "]}", times: 4000},
		{what: "30 MB of empty JSON objects", body: "{}\n", times: 10e6},
		{what: "30 MB of empty items", head: list, body: "{},", tail: "{}]}", times: 10e6},
		{what: "30 MB of empty YAML documents", body: "---\n{}\n", times: 4e6},
		{what: "15 MB of empty YAML items", head: "kind: List\nitems:\n", body: "- {}\n", times: 3e6},
	} {
		path := filepath.Join(l.Dir, "input.yaml")
		// In pieces, since a child's peak memory is at least this process's.
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		out := bufio.NewWriter(file)
		_, _ = out.WriteString(input.head) // Flush returns the error
		for range input.times {
			_, _ = out.WriteString(input.body)
		}
		_, _ = out.WriteString(strings.Repeat(input.ends, input.times) + input.tail)
		if err := errors.Join(out.Flush(), file.Close()); err != nil {
			return err
		}
		var slowest, largest float64
		for _, name := range []string{"check", "scan"} {
			seconds, _, peakMiB, err := command{args: []string{name, "-f", path}, status: 2, marker: "the limit of", want: 1}.measure(ctx)
			if err != nil {
				return err
			}
			slowest, largest = max(slowest, seconds), max(largest, peakMiB)
		}
		r.add("refusing "+input.what+", in MiB", largest, atMost(256), "%.1f s", slowest)
	}
	return nil
}
