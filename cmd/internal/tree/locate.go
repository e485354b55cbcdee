package tree

import (
	"bytes"
	"strings"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

// maxObjectLines bounds the search in a file that has no separators.
const maxObjectLines = 2000

// Locate returns the line that gives an object a value: one of its own, or else one in an overlay or a patch.
// If there is none, it returns the object's first line. It is not safe for concurrent use.
func (t *Tree) Locate(o *Object, value string) manifest.Source {
	if value == "" {
		return o.Source
	}
	if line := t.find(o.Source, value, true); line > 0 {
		return manifest.Source{File: o.Source.File, Line: line}
	}
	for _, path := range o.overlays {
		if line := t.find(manifest.Source{File: path, Line: 1}, value, false); line > 0 {
			return manifest.Source{File: path, Line: line}
		}
	}
	return o.Source
}

func (t *Tree) find(from manifest.Source, value string, oneDocument bool) (line int) {
	lines, read := t.lines[from.File]
	if !read {
		lines = bytes.Split(manifest.TextOf(from.File), []byte("\n"))
		t.lines[from.File] = lines
	}
	for i := from.Line - 1; i < min(len(lines), from.Line+maxObjectLines); i++ {
		if oneDocument && i >= from.Line && bytes.HasPrefix(lines[i], []byte("---")) {
			break
		}
		if code, _, _ := bytes.Cut(lines[i], []byte("#")); hasName(code, value) {
			return i + 1
		}
	}
	return 0
}

// hasName reports whether text has a name, other than as a part of a longer one.
func hasName(text []byte, name string) bool {
	inName := func(i int) bool {
		return i >= 0 && i < len(text) && strings.IndexByte("abcdefghijklmnopqrstuvwxyz0123456789.-", text[i]) >= 0
	}
	for from := 0; name != ""; from++ {
		i := bytes.Index(text[from:], []byte(name))
		if i < 0 {
			break
		}
		from += i
		end := from + len(name)
		if end < len(text) && text[end] == '.' {
			end++ // it may end a sentence
		}
		if !inName(from-1) && !inName(end) {
			return true
		}
	}
	return false
}

func contains(text []byte, word string) bool { return bytes.Contains(text, []byte(word)) }
