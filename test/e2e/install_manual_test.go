//go:build e2e

package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/certfence/certfence/test/lab"
)

// A snippet is a fenced block of a page of the manual.
type snippet struct {
	heading, language, text string
	used                    bool
}

// A reader follows the manual in a folder of their own, with the fleet's kubeconfig.
type reader struct {
	dir, kubeconfig string
	// placeholders puts the lab's addresses and names in place of the manual's.
	placeholders *strings.Replacer
	snippets     []*snippet
}

const edgeHostname = "edge.example.net"

// newReader knows the control plane as "karmada". Its last member is its host too.
func newReader(t *testing.T, f *fleet, pages ...string) *reader {
	t.Helper()
	r := &reader{dir: t.TempDir(), placeholders: strings.NewReplacer(
		"192.0.2.53:53", f.lab.DNS.Addr(),
		"198.51.100.0/24", lab.EdgeAddress,
		"your-first-member", f.Member.Name,
		"https://karmada-apiserver.karmada-system.svc:5443", f.ControlPlane.Config.Host,
		"path/to/certfence", "..",
		"newName: REGISTRY", "newName: registry.example",
	)}
	must(t, f.lab.Point(lab.EdgeAddress, edgeHostname))
	must(t, os.CopyFS(filepath.Join(r.dir, "config"), os.DirFS(repositoryFile(t, "config"))))
	for _, page := range pages {
		text, err := os.ReadFile(repositoryFile(t, page))
		must(t, err)
		r.snippets = append(r.snippets, parseSnippets(string(text))...)
	}

	merged, err := f.Kubeconfig()
	must(t, err)
	config, err := clientcmd.LoadFromFile(merged)
	must(t, err)
	config.Contexts["karmada"], config.Contexts["host"] = config.Contexts[f.ControlPlane.Name], config.Contexts[cmp.Or(f.SecondMember, f.Member).Name]
	config.CurrentContext = f.Member.Name
	r.kubeconfig = filepath.Join(r.dir, "kubeconfig")
	must(t, clientcmd.WriteToFile(*config, r.kubeconfig))
	return r
}

func parseSnippets(page string) (snippets []*snippet) {
	var heading string
	var open *snippet
	for line := range strings.Lines(page) {
		language, isFence := strings.CutPrefix(strings.TrimSpace(line), "```")
		switch {
		case isFence && open == nil:
			open = &snippet{heading: heading, language: language}
		case isFence:
			snippets, open = append(snippets, open), nil
		case open != nil:
			open.text += line
		case strings.HasPrefix(line, "#"):
			heading = strings.Trim(line, "# \n")
		}
	}
	return snippets
}

// snippet gives the nth block under a heading, counting from 0.
func (r *reader) snippet(t *testing.T, heading string, n int) string {
	t.Helper()
	under := slices.DeleteFunc(slices.Clone(r.snippets), func(s *snippet) bool { return s.heading != heading })
	if n >= len(under) {
		t.Fatalf("the manual has %d snippets under %q", len(under), heading)
	}
	under[n].used = true
	return r.placeholders.Replace(under[n].text)
}

// try runs a script, and gives all that it printed. It stops at the first failure.
func (r *reader) try(t *testing.T, script string) (output string, status int) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Env = r.dir, []string{
		"PATH=" + repositoryFile(t, "bin") + ":" + os.Getenv("PATH"),
		"HOME=" + r.dir, "KUBECONFIG=" + r.kubeconfig, "REGISTRY=registry.example", "COLUMNS=120",
	}
	printed, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return string(printed), cmd.ProcessState.ExitCode()
}

func (r *reader) run(t *testing.T, script string) string {
	t.Helper()
	output, status := r.try(t, script)
	if status != 0 {
		t.Fatalf("exit status %d from\n%s\n%s", status, script, output)
	}
	return output
}

// follow runs a snippet of commands.
func (r *reader) follow(t *testing.T, heading string, n int) string {
	t.Helper()
	return r.run(t, r.snippet(t, heading, n))
}

// edit applies a diff of one hunk to the file that its first line names.
func (r *reader) edit(t *testing.T, diff string) {
	t.Helper()
	header, hunk, _ := strings.Cut(diff, "\n")
	var before, after string
	for line := range strings.Lines(hunk) {
		if line[0] != '+' {
			before += line[1:]
		}
		if line[0] != '-' {
			after += line[1:]
		}
	}
	name := strings.TrimPrefix(header, "--- ")
	text, err := os.ReadFile(filepath.Join(r.dir, name))
	must(t, err)
	if strings.Count(string(text), "\n"+before) != 1 {
		t.Fatalf("this does not fit:\n%s\n%s", diff, text)
	}
	r.write(t, name, strings.Replace(string(text), "\n"+before, "\n"+after, 1))
}

func (r *reader) write(t *testing.T, name, text string) {
	t.Helper()
	path := filepath.Join(r.dir, name)
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// followedAll checks that no command or edit was left untried.
func (r *reader) followedAll() (err error) {
	for _, s := range r.snippets {
		if !s.used && (s.language == "sh" || s.language == "diff") {
			err = errors.Join(err, fmt.Errorf("no test follows this, under %q:\n%s", s.heading, s.text))
		}
	}
	return err
}
