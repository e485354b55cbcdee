package fleet

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

// dumpFolder returns the argument of -f that "certfence dump" wrote, or "" if there is none.
func dumpFolder(arguments []string) (string, error) {
	for _, argument := range arguments {
		_, path, named := splitArgument(argument)
		if filepath.Base(path) == stored.DumpIndexFile {
			path = filepath.Dir(path)
		}
		if _, err := os.Stat(filepath.Join(path, stored.DumpIndexFile)); err != nil {
			continue
		}
		if named || len(arguments) > 1 {
			return "", fmt.Errorf("%s is a dump of a whole fleet, so give it alone, as -f %[1]s", path)
		}
		return path, nil
	}
	return "", nil
}

// openDump takes the clusters, the time and the DNS answers from a dump, and its flags for those that were not given.
func (w *walker) openDump(cmd *cobra.Command, folder string, reader manifest.Reader) error {
	var index stored.Dump
	// A later version may not decode as this one, so the version is looked at first.
	switch err := readJSON(reader, filepath.Join(folder, stored.DumpIndexFile), &index); {
	case index.Version > stored.DumpVersion:
		return fmt.Errorf("%s is a dump of version %d, and this release reads up to %d; upgrade certfence",
			folder, index.Version, stored.DumpVersion)
	case err != nil:
		return err
	case len(index.Clusters) == 0:
		return fmt.Errorf("%s is a dump that was not finished; take it again", folder)
	}
	var answers []stored.DNSAnswer
	if err := readJSON(reader, filepath.Join(folder, stored.DumpDNSFile), &answers); err != nil {
		return err
	}
	w.replay, w.at = newReplay(answers), cmp.Or(w.at, index.Time)
	for _, dumped := range index.Clusters {
		if dumped.Error == "" && !filepath.IsLocal(dumped.File) {
			return fmt.Errorf("%s: the file %q is outside the dump", folder, dumped.File)
		}
		w.sources = append(w.sources, &source{
			first: dumped.Role == policy.ControlPlane,
			read:  func() (*Cluster, error) { return readDumped(folder, dumped, reader) },
		})
	}
	return w.restoreFlags(cmd, folder, index.Flags)
}

func readJSON[T any](reader manifest.Reader, path string, into *T) error {
	text, err := reader.Text(path, 0)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func readDumped(folder string, dumped stored.DumpedCluster, reader manifest.Reader) (*Cluster, error) {
	c := &Cluster{Name: dumped.Name, KarmadaName: dumped.KarmadaName, Role: dumped.Role, Store: &cluster.Store{}}
	if dumped.Error != "" {
		c.Err = errors.New(dumped.Error)
	} else {
		objects, err := reader.Read(filepath.Join(folder, dumped.File))
		if err != nil {
			return nil, err
		}
		c.Store.Add(objects...)
	}
	var gaps []cluster.Gap
	for _, g := range dumped.Gaps {
		if kind := cluster.Kind(g.Kind); kind.APIVersions() != nil { // a later release may read more kinds
			gaps = append(gaps, cluster.Gap{
				Kind: kind, Cause: cluster.Cause(g.Cause), Message: g.Message, ListedIn: g.ListedIn, Objects: g.Objects,
			})
		}
	}
	c.Reader = cluster.Restore(c.Store, gaps)
	return c, nil
}

// DumpFlags returns the flags that a report depends on. Call it after Walk.
func (f *Flags) DumpFlags() (flags stored.DumpFlags, err error) {
	flags = stored.DumpFlags{
		Namespace: f.namespace, PolicyNamespace: f.Policy.Namespace, Resolvers: f.Policy.resolvers,
		EdgeAddresses: f.Policy.edge.Addresses, EdgeHostnames: f.Policy.edge.Hostnames,
	}
	if f.Policy.given != nil {
		flags.Policy, err = json.Marshal(f.Policy.given)
	}
	return flags, err
}

func (f *Flags) restoreFlags(cmd *cobra.Command, folder string, flags stored.DumpFlags) error {
	if flags.Namespace != "" && cmp.Or(f.namespace, flags.Namespace) != flags.Namespace {
		return fmt.Errorf("%s was dumped with -n %s, so it cannot tell of the namespace %q",
			folder, flags.Namespace, f.namespace)
	}
	f.namespace = cmp.Or(f.namespace, flags.Namespace)
	p := &f.Policy
	if !cmd.Flags().Changed("policy-namespace") {
		p.Namespace = flags.PolicyNamespace
	}
	if len(p.resolvers) == 0 {
		p.resolvers = flags.Resolvers
	}
	if !p.edge.Configured() {
		p.edge.Addresses, p.edge.Hostnames = flags.EdgeAddresses, flags.EdgeHostnames
	}
	if !p.Given() && flags.Policy != nil {
		document, err := policy.Parse(string(flags.Policy))
		if err != nil {
			return fmt.Errorf("%s: its policy: %w", folder, err)
		}
		p.given = policy.Merge(document)
	}
	return p.validate()
}
