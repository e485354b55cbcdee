package preflight

import (
	"strings"
)

const blanks = " \t"

// parseIssueValue reads the value of an issue or issuewild property,
// "issuer; name=value; name=value". RFC 8659 allows hyphens inside a name, and Boulder does not.
func parseIssueValue(text string, hyphens bool) (issuer string, parameters map[string][]string, wellFormed bool) {
	issuer, rest, _ := strings.Cut(text, ";")
	issuer = strings.Trim(issuer, blanks)
	if consistsOf(rest, blanks) {
		return issuer, nil, true
	}
	parameters = map[string][]string{}
	for parameter := range strings.SplitSeq(rest, ";") {
		name, value, found := strings.Cut(parameter, "=")
		name, value = strings.Trim(name, blanks), strings.Trim(value, blanks)
		if !found || !isParameterName(name, hyphens) || strings.ContainsFunc(value, notVisible) {
			return issuer, nil, false
		}
		parameters[name] = append(parameters[name], value)
	}
	return issuer, parameters, true
}

func isParameterName(name string, hyphens bool) bool {
	if hyphens && name == strings.Trim(name, "-") {
		name = strings.ReplaceAll(name, "-", "")
	}
	return !strings.ContainsFunc(name, notAlphanumeric)
}

func notAlphanumeric(r rune) bool {
	return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z')
}

func notVisible(r rune) bool { return r <= ' ' || r > '~' }
