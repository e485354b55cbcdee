package manifest

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/cluster"
)

// maxFilesAtOnce bounds memory, since each file may hold a document of the largest size.
const maxFilesAtOnce = 4

// A Repository is what some hand-written files hold.
type Repository struct {
	// Entries has each object once, in the order of the files.
	Entries []Entry
	// Notes say what was passed over or is in doubt.
	Notes []string
}

// ReadRepository reads files as they stand in version control. In a folder, it
// passes over templates, kustomize's patches, and unreadable files that no
// verdict needs. A file that is named outright must be readable.
func (r Reader) ReadRepository(paths []string, exclude Patterns) (Repository, error) {
	files, links := withoutLinks(Files(paths, exclude), paths)
	files, notes := r.withoutKustomize(files)
	read, failures := make([]contents, len(files)), make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxFilesAtOnce))
	for i, file := range files {
		if file.Irregular {
			failures[i] = fmt.Errorf("%s: it is not a regular file", file.Path)
			continue
		}
		group.Go(func() error {
			read[i], failures[i] = r.readFile(file)
			return nil
		})
	}
	_ = group.Wait() // the errors are in failures

	var all contents
	templates := templateFolders{}
	for i, file := range files {
		err := failures[i]
		switch {
		case err == nil:
			all.add(read[i])
		case !file.InFolder:
			return Repository{}, err
		case errors.Is(err, ErrTemplate) || isChartTemplate(file):
			templates.add(file.Path, declaredKinds(file))
		case len(declaredKinds(file)) > 0:
			return Repository{}, fmt.Errorf("%w (to leave the file out, use --exclude)", err)
		default:
			all.notes = append(all.notes, "Passed over "+err.Error())
		}
	}
	notes = append(notes, templates.notes()...)
	if !all.sawObject && len(notes) == 0 {
		return Repository{}, errors.Join(append([]error{NoObjects(paths)}, failures...)...)
	}
	entries, duplicates := withoutDuplicates(all.entries)
	return Repository{Entries: entries, Notes: slices.Concat(notes, links, duplicates, all.notes)}, nil
}

type contents struct {
	entries   []Entry
	notes     []string
	sawObject bool
}

func (c *contents) add(more contents) {
	c.entries, c.notes = append(c.entries, more.entries...), append(c.notes, more.notes...)
	c.sawObject = c.sawObject || more.sawObject
}

func (r Reader) readFile(file File) (c contents, err error) {
	documents, err := r.Documents(file)
	if file.InFolder {
		if text := startOf(file); mentions(text, "#@") && yttAction.Match(text) && len(declaredKinds(file)) > 0 {
			return c, ErrTemplate
		}
		documents = slices.DeleteFunc(documents, func(d *Document) bool { return !d.IsManifest() })
	}
	if err != nil {
		return c, err
	}
	c.entries, err = r.Entries(documents)
	for _, entry := range c.entries {
		c.notes = append(c.notes, entry.Notes...)
	}
	c.entries, c.sawObject = slices.DeleteFunc(c.entries, func(e Entry) bool { return e.Object == nil }), len(documents) > 0
	return c, err
}

// templateFolders gathers templates by folder, so that a chart gets one note.
type templateFolders map[string]templateFolder

type templateFolder struct {
	names []string
	kinds []cluster.Kind
}

func (t templateFolders) add(path string, kinds []cluster.Kind) {
	dir, name := filepath.Split(path)
	t[dir] = templateFolder{append(t[dir].names, name), append(t[dir].kinds, kinds...)}
}

func (t templateFolders) notes() (notes []string) {
	const namesListed = 5
	for _, dir := range slices.Sorted(maps.Keys(t)) {
		names := t[dir].names
		note := fmt.Sprintf("Passed over the template %s%s", dir, names[0])
		if len(names) > 1 {
			note = fmt.Sprintf("Passed over %d templates in %s: %s",
				len(names), filepath.Clean(dir), cli.Abridge(names, namesListed))
		}
		var kinds []string
		for _, kind := range slices.Compact(slices.Sorted(slices.Values(t[dir].kinds))) {
			kinds = append(kinds, string(kind))
		}
		if len(kinds) > 0 {
			note += fmt.Sprintf(". The verdicts lack what is declared there (%s); "+
				"to include it, render it and pipe it in: "+
				"helm template CHART | certfence check -f - ...", strings.Join(kinds, ", "))
		}
		notes = append(notes, note)
	}
	return notes
}
