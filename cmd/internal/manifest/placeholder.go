package manifest

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ErrTemplate is why a template does not parse.
var ErrTemplate = errors.New("it is a template; render it first, and pipe the result to -f -")

var (
	// placeholder matches what Flux, envsubst, kustomize's vars, Helm, Jinja, SOPS and Argo CD's Vault plugin
	// fill in, and the <NAME> that sed or a person does.
	placeholder = regexp.MustCompile(`\$\{[^{}]+\}|\$\([\w.-]+\)|\$[A-Z_][A-Z0-9_]+|\{\{.*?\}\}|` +
		`(?i:ENC\[AES256_GCM),[^\]]*\]|<path:[^<>]+>|\\u003cpath:|<[\w-]+>\B|\\u003c[\w-]+\\u003e`)
	// placeholderStarts rule most text out, far faster than the pattern does. A DNS name may be in lower case by now.
	placeholderStarts = []string{"$", "{{", "ENC[", "enc[", "<", `\u003c`}
	// markedName matches the names that people write for another tool to replace, such as _, NAME or ((name)).
	markedName = regexp.MustCompile(`^_|__|[A-Z]{2}|[<({\[].+[>)}\]]|%.+%|@.+@|\$\w`)
	// wholeLine matches a variable that stands for lines of YAML.
	wholeLine = regexp.MustCompile(`(?m)^\s*(\$\{[^{}]+\}|<[\w-]+>)\s*$`)
	// action matches a line of Go's, Jinja's, Terraform's or ERB's template language, outside a comment.
	action = regexp.MustCompile(`(?m)^(?:[^#\n]|[^#\s]#+)*(?:\{[{%#]|<%)|^[ \t]*%\{`)
)

// Placeholder gives the first ${VARIABLE} or {{ template }} in the text, or "".
func Placeholder(text string) string {
	if !slices.ContainsFunc(placeholderStarts, func(start string) bool { return strings.Contains(text, start) }) {
		return ""
	}
	return placeholder.FindString(text)
}

// PlaceholderIn gives the first placeholder anywhere in a value.
func PlaceholderIn(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // API types always encode
	return Placeholder(text.String())
}

// IsStandIn reports whether an object's name is one that another tool is to replace, such as _ or NAME.
func IsStandIn(name string) bool { return Placeholder(name) == "" && markedName.MatchString(name) }

// MayEqual reports whether two texts could be the same once their placeholders are filled in.
func MayEqual(a, b string) bool {
	if Placeholder(a) == "" {
		a, b = b, a
	}
	if Placeholder(a) == "" {
		return a == b
	}
	// What lies between the first placeholder and the last is left free.
	startA, endA := fixedEnds(a)
	if Placeholder(b) == "" {
		return strings.HasPrefix(b, startA) && strings.HasSuffix(b[len(startA):], endA)
	}
	startB, endB := fixedEnds(b)
	return (strings.HasPrefix(startA, startB) || strings.HasPrefix(startB, startA)) &&
		(strings.HasSuffix(endA, endB) || strings.HasSuffix(endB, endA))
}

func fixedEnds(text string) (start, end string) {
	fixed := placeholder.Split(text, -1)
	return fixed[0], fixed[len(fixed)-1]
}

// isTemplate reports whether templating is why the text does not parse.
func isTemplate(text []byte) bool {
	if action.Match(text) {
		return true
	}
	if !placeholder.Match(text) {
		return false
	}
	// A variable breaks YAML inside brackets, or where it stands for whole lines.
	return yaml.Unmarshal(placeholder.ReplaceAllLiteral(wholeLine.ReplaceAll(text, nil), []byte("x")), new(yaml.Node)) == nil
}
