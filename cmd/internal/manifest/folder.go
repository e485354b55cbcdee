package manifest

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// A file is one to read.
type file struct {
	path string
	// inFolder is false of a file that was named outright.
	inFolder bool
	// irregular is true of a pipe or a device in a folder. Reading it might never end.
	irregular bool
	// err says why it, or the folder of that path, cannot be read.
	err error
}

// findFiles lists the paths, with each folder replaced by the manifests below it.
func findFiles(paths []string, exclude Patterns) (files []file) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path != Stdin && exclude.match(path):
		case path == Stdin || err != nil || !info.IsDir():
			files = append(files, file{path: path})
		default:
			files = append(files, walk(path, exclude)...)
		}
	}
	return files
}

func walk(folder string, exclude Patterns) (files []file) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		leftOut := name != "." && (strings.HasPrefix(entry.Name(), ".") || exclude.match(name) || exclude.match(path))
		switch {
		case err != nil:
			files = append(files, file{path: path, inFolder: name != ".", err: fmt.Errorf("%s: %w", folder, err)})
		case leftOut && entry.IsDir():
			return fs.SkipDir
		case !leftOut && !entry.IsDir() && isManifestName(name):
			info, err := os.Stat(path)
			files = append(files, file{path: path, inFolder: true, irregular: err == nil && !info.Mode().IsRegular()})
		}
		return nil
	}) // the files carry the errors
	return files
}

func isManifestName(name string) bool {
	return isKustomization(name) || slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}

// Patterns are globs, in which ** crosses folders. One with no slash matches a name at any depth.
type Patterns []string

// Validate refuses a pattern that is no glob.
func (p Patterns) Validate() error {
	for _, pattern := range p {
		if !doublestar.ValidatePattern(filepath.ToSlash(pattern)) {
			return fmt.Errorf("%q is not a valid pattern: a bracket or a brace is not closed", pattern)
		}
	}
	return nil
}

func (p Patterns) match(name string) bool {
	name = path.Clean(filepath.ToSlash(name))
	return slices.ContainsFunc(p, func(pattern string) bool {
		pattern = path.Clean(filepath.ToSlash(pattern))
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}
