package dump

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v2"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

const (
	controlPlaneFile = "control-plane.yaml"
	clustersFolder   = "clusters"
)

// A folder is a dump that is being written. It is safe for concurrent use.
type folder struct {
	path string
	// isNew is false of a folder that was there, and empty.
	isNew   bool
	answers int

	mu sync.Mutex
	// tokens are those of all clusters' Challenges, which DNS may repeat.
	tokens []string
}

// createFolder starts with an index of no clusters, so that a dump that is cut short cannot pass for a whole one.
func createFolder(path string) (*folder, error) {
	entries, err := os.ReadDir(path)
	out := &folder{path: path, isNew: errors.Is(err, os.ErrNotExist)}
	switch {
	case err != nil && !out.isNew:
		return nil, err
	case len(entries) > 0:
		return nil, fmt.Errorf("%s is not empty; name a new folder", path)
	}
	return out, out.writeIndex(stored.Dump{Version: stored.DumpVersion})
}

// discard removes what has been written.
func (out *folder) discard() (err error) {
	for _, name := range []string{clustersFolder, controlPlaneFile, stored.DumpDNSFile, stored.DumpIndexFile} {
		err = errors.Join(err, os.RemoveAll(filepath.Join(out.path, name)))
	}
	if out.isNew && err == nil {
		return os.Remove(out.path)
	}
	return err
}

func (out *folder) write(name string, content []byte) error {
	target := filepath.Join(out.path, name)
	if err := os.MkdirAll(filepath.Dir(target), 0o750); err != nil {
		return err
	}
	return os.WriteFile(target, content, 0o600)
}

func (out *folder) writeIndex(index stored.Dump) error {
	text, err := json.MarshalIndent(index, "", "  ")
	if err != nil {
		return err
	}
	return out.write(stored.DumpIndexFile, append(text, '\n'))
}

var unsafeInName = regexp.MustCompile(`[^a-z0-9-]+`)

// fileOf names a cluster's file. A context's name may hold any character, and file systems may ignore case.
func fileOf(name string, role policy.Role) string {
	const maxLength = 100
	if role == policy.ControlPlane {
		return controlPlaneFile
	}
	safe := unsafeInName.ReplaceAllString(strings.ToLower(name), "-")
	if safe != name || len(safe) > maxLength {
		sum := sha256.Sum256([]byte(name))
		safe = fmt.Sprintf("%.*s.%x", maxLength, safe, sum[:4])
	}
	return path.Join(clustersFolder, safe+".yaml")
}

func (out *folder) writeCluster(name string, role policy.Role, snapshot *cluster.Snapshot) error {
	objects := snapshot.Objects()
	tokens := tokensOf(objects)
	scrub := newScrubber(tokens)
	var text bytes.Buffer
	for _, original := range objects {
		object := redact(original)
		object.GetObjectKind().SetGroupVersionKind(cluster.KeyOf(object).Kind.GroupVersionKind())
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object)
		if err != nil {
			return err
		}
		document, err := yaml.Marshal(scrub.value(fields))
		if err != nil {
			return err
		}
		fmt.Fprintf(&text, "---\n%s", document)
	}
	if len(objects) == 0 {
		text.WriteString("apiVersion: v1\nkind: List\nitems: []\n")
	}
	out.mu.Lock()
	out.tokens = append(out.tokens, tokens...)
	out.mu.Unlock()
	return out.write(fileOf(name, role), text.Bytes())
}

// finish writes the control plane, the DNS answers and, last, the index.
func (out *folder) finish(f *fleet.Fleet, flags *fleet.Flags) (err error) {
	if hub := f.ControlPlane; hub != nil {
		if err := out.writeCluster(hub.Name, hub.Role, hub.Reader); err != nil {
			return err
		}
	}
	scrub := newScrubber(out.tokens)
	if err := out.writeAnswers(flags.Record.Answers(), scrub); err != nil {
		return err
	}
	index := stored.Dump{Version: stored.DumpVersion, WrittenBy: cli.Version(), Time: f.Now.UTC()}
	if index.Flags, err = flags.DumpFlags(); err != nil {
		return err
	}
	index.Flags.Policy = []byte(scrub.text(string(index.Flags.Policy)))
	for _, c := range f.Clusters {
		index.Clusters = append(index.Clusters, describe(c, scrub))
	}
	return out.writeIndex(index)
}

func describe(c *fleet.Cluster, scrub scrubber) stored.DumpedCluster {
	dumped := stored.DumpedCluster{Name: c.Name, KarmadaName: c.KarmadaName, Role: c.Role}
	if c.Err != nil {
		dumped.Error = scrub.text(c.Err.Error())
		return dumped
	}
	dumped.File = fileOf(c.Name, c.Role)
	for _, gap := range slices.Concat(c.Reader.Gaps(), c.Reader.Unlisted()) {
		dumped.Gaps = append(dumped.Gaps, stored.DumpedGap{
			Kind: string(gap.Kind), Cause: string(gap.Cause), Message: scrub.text(gap.Message),
			ListedIn: gap.ListedIn, Objects: gap.Objects,
		})
	}
	return dumped
}

// writeAnswers puts each answer on a line of its own, for grep.
func (out *folder) writeAnswers(answers []stored.DNSAnswer, scrub scrubber) error {
	lines := make([]string, len(answers))
	for i, answer := range answers {
		answer.TXT = nil
		for _, record := range answers[i].TXT {
			answer.TXT = append(answer.TXT, scrub.record(record))
		}
		line, err := json.Marshal(answer)
		if err != nil {
			return err
		}
		lines[i] = string(line)
	}
	out.answers = len(answers)
	return out.write(stored.DumpDNSFile, []byte("[\n"+strings.Join(lines, ",\n")+"\n]\n"))
}
