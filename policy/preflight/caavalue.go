package preflight

import (
	"regexp"
	"strings"
)

const blanks = " \t"

// parameterName is RFC 8659's, or empty, which older versions of Boulder accept.
var parameterName = regexp.MustCompile(`^([[:alnum:]](-*[[:alnum:]])*)?$`)

// parseIssueValue reads the value of an issue or issuewild property,
// "issuer; name=value; name=value".
func parseIssueValue(text string) (issuer string, parameters map[string][]string, wellFormed bool) {
	issuer, rest, _ := strings.Cut(text, ";")
	issuer = strings.Trim(issuer, blanks)
	if consistsOf(rest, blanks) {
		return issuer, nil, true
	}
	parameters = map[string][]string{}
	for parameter := range strings.SplitSeq(rest, ";") {
		name, value, found := strings.Cut(parameter, "=")
		name, value = strings.Trim(name, blanks), strings.Trim(value, blanks)
		if !found || !parameterName.MatchString(name) || strings.ContainsFunc(value, notVisible) {
			return issuer, nil, false
		}
		parameters[name] = append(parameters[name], value)
	}
	return issuer, parameters, true
}

func notVisible(r rune) bool { return r <= ' ' || r > '~' }
