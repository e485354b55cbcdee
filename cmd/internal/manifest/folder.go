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

// A File is one to read.
type File struct {
	Path string
	// InFolder is false of a file that was named outright.
	InFolder bool
	// Irregular is true of a pipe or a device in a folder. Reading it might never end.
	Irregular bool
	// LinkedFolder is true of a symbolic link to a folder, which is not followed: it could lead anywhere.
	LinkedFolder bool
	// Err says why it, or the folder of that path, cannot be read.
	Err error
}

// Files lists the paths, with each folder replaced by the manifests below it.
func Files(paths []string, exclude Patterns) (files []File) {
	for _, path := range paths {
		info, err := os.Stat(path)
		switch {
		case path != Stdin && exclude.match(path):
		case path == Stdin || err != nil || !info.IsDir():
			files = append(files, File{Path: path})
		default:
			files = append(files, walk(path, exclude)...)
		}
	}
	return files
}

func walk(folder string, exclude Patterns) (files []File) {
	_ = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(folder, name)
		leftOut := name != "." && (strings.HasPrefix(entry.Name(), ".") || exclude.match(name) || exclude.match(path))
		switch {
		case err != nil:
			files = append(files, File{Path: path, InFolder: name != ".", Err: fmt.Errorf("%s: %w", folder, err)})
		case leftOut && entry.IsDir():
			return fs.SkipDir
		case !leftOut && entry.Type() == fs.ModeSymlink && isFolder(path):
			files = append(files, File{Path: path, InFolder: true, LinkedFolder: true})
		case !leftOut && !entry.IsDir() && isManifestName(name):
			info, err := os.Stat(path)
			files = append(files, File{Path: path, InFolder: true, Irregular: err == nil && !info.Mode().IsRegular()})
		}
		return nil
	}) // the files carry the errors
	return files
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// IsWithin reports whether a path leads to somewhere inside a folder.
func IsWithin(path, folder string) bool {
	relative, err := filepath.Rel(RealPath(folder), RealPath(path))
	return err == nil && filepath.IsLocal(relative)
}

// RealPath is absolute and free of links, or "" if the path leads nowhere.
func RealPath(path string) string {
	path, _ = filepath.Abs(path)
	path, _ = filepath.EvalSymlinks(path)
	return path
}

func isManifestName(name string) bool {
	extension := strings.ToLower(filepath.Ext(name))
	return filepath.Base(name) == "Kustomization" || slices.Contains([]string{".yaml", ".yml", ".json"}, extension)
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
