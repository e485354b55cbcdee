// Package casefile unpacks the files in test/cases for the tests that run them.
package casefile

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/tools/txtar"

	"github.com/certfence/certfence/test/dnstest"
)

// A Case is one file, unpacked.
type Case struct {
	// Dir holds a file for each section.
	Dir      string
	Sections map[string]string
	// Resolvers serve the case's zones on loopback until the test ends.
	Resolvers []string
}

// Each runs a parallel subtest for each case in a folder.
func Each(t *testing.T, folder string, test func(*testing.T, Case)) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(folder, "*.txtar"))
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			test(t, unpack(t, path))
		})
	}
}

func unpack(t *testing.T, path string) Case {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	must(t, err)
	c := Case{Dir: t.TempDir(), Sections: map[string]string{}}
	for _, file := range archive.Files {
		c.Sections[file.Name] = string(file.Data)
	}
	if now, found := c.Sections["now"]; found {
		written, err := time.Parse(time.RFC3339, strings.TrimSpace(now))
		must(t, err)
		for name, text := range c.Sections {
			c.Sections[name] = moveTimes(text, time.Since(written))
		}
	}
	for name, text := range c.Sections {
		target := filepath.Join(c.Dir, name)
		must(t, os.MkdirAll(filepath.Dir(target), 0o700))
		must(t, os.WriteFile(target, []byte(text), 0o600))
	}

	c.Resolvers = []string{serve(t, c.Sections["zone"], c.Sections["faults"])}
	if zone, found := c.Sections["zone2"]; found {
		c.Resolvers = append(c.Resolvers, serve(t, zone, c.Sections["faults2"]))
	}
	return c
}

var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d`)

func moveTimes(text string, by time.Duration) string {
	return timestamp.ReplaceAllStringFunc(text, func(old string) string {
		layout := time.DateOnly + old[len(time.DateOnly):][:1] + time.TimeOnly
		moment, err := time.Parse(layout, old)
		if err != nil {
			return old
		}
		return moment.Add(by).Format(layout)
	})
}

func serve(t *testing.T, zone, faults string) (address string) {
	t.Helper()
	server, err := dnstest.Start(zone)
	must(t, err)
	t.Cleanup(server.Close)
	must(t, server.SetFaults(faults))
	return server.Addr()
}

// Command is the case's own command line, without the flags that Flags gives.
func (c Case) Command() []string {
	args := strings.Fields(c.Sections["command"])
	if len(args) == 0 {
		args = []string{"check", "--role", strings.TrimSpace(c.Sections["role"]), "-f", "cluster.yaml"}
	}
	for i := 1; i < len(args); i++ {
		if args[i-1] == "-f" {
			name, path, named := strings.Cut(args[i], "=")
			if named {
				args[i] = name + "=" + filepath.Join(c.Dir, path)
			} else {
				args[i] = filepath.Join(c.Dir, args[i])
			}
		}
	}
	return args
}

// Flags give a command the case's policy and resolvers, and ask for JSON.
func (c Case) Flags() []string {
	flags := []string{"-o", "json", "--resolver", strings.Join(c.Resolvers, ",")}
	if _, found := c.Sections["policy.yaml"]; found {
		flags = append(flags, "--policy", filepath.Join(c.Dir, "policy.yaml"))
	}
	return flags
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
