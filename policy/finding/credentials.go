package finding

import (
	"regexp"
	"strings"
)

// credentials has what errors are known to quote. Each pattern is tried only on text that has its hint.
var credentials = []struct {
	hint        string
	pattern     *regexp.Regexp
	replacement string
}{
	{"PRIVATE KEY", regexp.MustCompile(`(?s)-+BEGIN [A-Z ]*PRIVATE KEY.*?(-+END [A-Z ]*PRIVATE KEY-+|$)`), "(key removed)"},
	// Anyone who has this link can unpause a Let's Encrypt account.
	{"/unpause", regexp.MustCompile(`\S*/unpause\S*`), "(link removed)"},
	{"jwt=", regexp.MustCompile(`\S*[?&]jwt=\S*`), "(link removed)"},
	{"@", regexp.MustCompile(`://[^\s"'/]*@`), "://"},
	{"?", regexp.MustCompile(`(://[^\s"'?]*)\?[^\s"'}]*[^\s"'},:]`), "$1"},
	{"Bearer ", regexp.MustCompile(`Bearer [\w.~+/=-]{8,}`), "Bearer (removed)"},
	{"Basic ", regexp.MustCompile(`(Authorization\W+Basic) [\w+/=]+`), "$1 (removed)"},
	{"eyJ", regexp.MustCompile(`eyJ[\w-]+\.[\w-]+\.[\w-]*`), "(token removed)"},
	{"=", regexp.MustCompile(`(?i)((?:password|token|api[_-]?key|client_secret|access_?key)=)[^\s"'&,}]+`), "${1}redacted"},
	{"/acme-challenge/", regexp.MustCompile(`(/acme-challenge/)[\w-]+`), "${1}TOKEN"},
	{`" but got`, regexp.MustCompile(`(endpoint, expected ")[^"]*(" but got)`), "${1}KEY$2"},
}

// WithoutCredentials removes from text, such as a status, the user and the query of a URL, private keys and tokens.
func WithoutCredentials(text string) string {
	for _, c := range credentials {
		if strings.Contains(text, c.hint) {
			text = c.pattern.ReplaceAllString(text, c.replacement)
		}
	}
	return text
}
