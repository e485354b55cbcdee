package policy

import (
	"slices"
	"strings"
	"time"
)

// An Exemption keeps a verdict and lifts its action. All given fields must match.
type Exemption struct {
	Namespaces []string       `json:"namespaces,omitempty"`
	Issuers    IssuerPatterns `json:"issuers,omitempty"`
	Hostnames  []string       `json:"hostnames,omitempty"`
	// Until is an RFC 3339 time, or a date, which includes that day in UTC.
	Until string `json:"until,omitempty"`
	Why   string `json:"why,omitempty"`
}

// Excuses reports whether an exemption covers one name of a Certificate.
func (p *Policy) Excuses(namespace string, issuer IssuerID, name string, now time.Time) bool {
	isName := func(hostname string) bool {
		return strings.EqualFold(strings.TrimSuffix(hostname, "."), strings.TrimSuffix(name, "."))
	}
	return slices.ContainsFunc(p.Exemptions, func(e Exemption) bool {
		return (len(e.Namespaces) == 0 || slices.Contains(e.Namespaces, namespace)) &&
			(len(e.Issuers) == 0 || e.Issuers.Match(issuer)) &&
			(len(e.Hostnames) == 0 || slices.ContainsFunc(e.Hostnames, isName)) &&
			!e.expired(now)
	})
}

// End is the first moment at which the exemption no longer holds, if there is one.
func (e Exemption) End() (end time.Time, ends bool) {
	end, err := parseUntil(e.Until)
	return end, err == nil
}

func (e Exemption) expired(now time.Time) bool {
	end, ends := e.End()
	return ends && !now.Before(end)
}

func parseUntil(text string) (time.Time, error) {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return day.AddDate(0, 0, 1), nil
	}
	return time.Parse(time.RFC3339, text)
}
