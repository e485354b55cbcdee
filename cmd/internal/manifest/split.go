package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"math"
)

// A fragment is a part of a file, and the line that it starts at.
type fragment struct {
	text []byte
	line int
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }

var separator = []byte("---")

// documents cuts a stream at its --- lines, so that documents can be parsed in
// parallel, and one past the limit is refused before the rest of it is read.
// A document's text is valid only until the next one is asked for.
func documents(input io.Reader, limits *limits) iter.Seq2[fragment, error] {
	return func(yield func(fragment, error) bool) {
		scanner := bufio.NewScanner(input)
		scanner.Buffer(nil, math.MaxInt)
		scanner.Split((&splitter{limits: limits}).split)
		line := 1
		for scanner.Scan() {
			document := fragment{withoutSeparator(scanner.Bytes()), line}
			line += countLines(scanner.Bytes())
			document.line = line - countLines(document.text)
			if len(document.text) > 0 && !isDirective(document.text) && !yield(document, nil) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(fragment{line: line}, err)
		}
	}
}

// isDirective reports whether text is only the %YAML line that may come before a separator.
func isDirective(text []byte) bool {
	return bytes.HasPrefix(text, []byte("%YAML ")) && countLines(bytes.TrimSpace(text)) == 0
}

type splitter struct {
	limits *limits
	// searched is how much of the current document is known to hold no separator.
	searched int
	// largeJSON is set once the current document is past the limit and known to be JSON, which is exempt.
	largeJSON bool
}

func (s *splitter) split(data []byte, atEOF bool) (advance int, token []byte, err error) {
	const mark = "\n---"
	end := -1
	for end < 0 {
		i := bytes.Index(data[s.searched:], []byte(mark))
		after := s.searched + i + len(mark)
		if i < 0 || (after == len(data) && !atEOF) {
			break
		}
		if after == len(data) || isSpace(data[after]) {
			end = after - len(separator)
		}
		s.searched = after
	}
	if end < 0 && atEOF && len(data) > 0 {
		end = len(data)
	}
	if end >= 0 {
		s.searched, s.largeJSON = 0, false
		return end, data[:end], nil
	}
	s.searched = max(s.searched, len(data)-len(mark))
	if len(data) >= s.limits.documentBytes() && !s.largeJSON {
		s.largeJSON = startsAsJSON(withoutSeparator(data))
		if !s.largeJSON {
			return 0, nil, s.limits.tooLarge()
		}
	}
	return 0, nil, nil
}

func isSpace(b byte) bool { return b == ' ' || b == '\t' || b == '\r' || b == '\n' }

// withoutSeparator drops a first line of ---, unless the document's value starts on it.
func withoutSeparator(text []byte) []byte {
	first, rest, _ := bytes.Cut(text, []byte("\n"))
	after, found := bytes.CutPrefix(first, separator)
	after = bytes.TrimSpace(after)
	if found && (len(after) == 0 || (after[0] == '#' && !bytes.Contains(after, []byte("\r")))) {
		return rest
	}
	return text
}

// startsAsJSON tells a JSON object from YAML, which may start with a brace too.
func startsAsJSON(text []byte) bool {
	const sample = 1 << 10
	text = bytes.TrimSpace(text)
	if !bytes.HasPrefix(text, []byte("{")) {
		return false
	}
	err := json.NewDecoder(bytes.NewReader(text[:min(len(text), sample)])).Decode(new(json.RawMessage))
	return err == nil || errors.Is(err, io.ErrUnexpectedEOF)
}

// splitItems cuts the items out of a YAML List in block style, as kubectl writes it, and gives the rest of the
// document too. Each part is a few items, with their dashes. A cut inside a quoted string leaves parts that do
// not parse.
func splitItems(document fragment) (rest fragment, items []fragment) {
	var dash []byte
	listStart, itemStart, offset, line := -1, 0, 0, document.line
	for text := range bytes.Lines(document.text) {
		content := bytes.TrimLeft(text, " ")
		hasDash := len(content) > 1 && content[0] == '-' && isSpace(content[1])
		switch {
		case listStart < 0:
			if string(bytes.TrimRight(text, " \r\n")) == "items:" {
				listStart = offset
			}
		case len(bytes.TrimSpace(content)) == 0 || content[0] == '#':
		case hasDash && (dash == nil || bytes.HasPrefix(text, dash)):
			if dash == nil || offset-itemStart >= itemGroupBytes {
				itemStart, items = offset, append(items, fragment{line: line})
			}
			dash = text[:len(text)-len(content)+1]
		case dash == nil:
			return document, nil
		case len(content) == len(text):
			withoutItems := append(bytes.Clone(document.text[:listStart]), document.text[offset:]...)
			return fragment{withoutItems, document.line}, items
		}
		offset, line = offset+len(text), line+1
		if len(items) > 0 {
			items[len(items)-1].text = document.text[itemStart:offset]
		}
	}
	return fragment{document.text[:max(listStart, 0)], document.line}, items
}
