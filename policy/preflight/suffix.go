package preflight

import (
	"slices"
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/certfence/certfence/policy/finding"
)

// The compiled-in public suffix list ages, so it never causes a Fail on its own.

// specialUse are the top-level domains that are reserved, and will never be delegated.
var specialUse = []string{"alt", "example", "internal", "invalid", "local", "localhost", "test"}

const lacksPublicSuffix = "does not end in a public suffix such as .com"

func topLevelDomain(name string) string { return name[strings.LastIndex(name, ".")+1:] }

// flawInSuffix says why no public CA will ever issue for the name's ending, or nothing.
func flawInSuffix(s subject) string {
	switch {
	case slices.Contains(specialUse, topLevelDomain(s.host)):
		return lacksPublicSuffix
	case parent(s.host) != "":
		return ""
	case s.wildcard:
		return "is a wildcard for a whole top-level domain"
	default:
		return "has only one label"
	}
}

// checkTopLevelDomain asks DNS about a top-level domain that the list lacks. A delegated one is the apex of a zone.
func checkTopLevelDomain(s subject, view View) viewResult {
	switch zone := view.lookup(topLevelDomain(s.host), TypeSOA); {
	case zone.SOA:
		return viewResult{Finding: finding.NotForbidden.Because("the top-level domain %s exists", zone.Name)}
	case zone.Status == Answered || zone.Status == NXDomain:
		return viewResult{Finding: invalidName(s, lacksPublicSuffix)}
	default:
		return viewResult{Finding: zone.inconclusive(view)}
	}
}

// listedAsSuffix warns of a name such as co.uk.
func (c *Check) listedAsSuffix(s subject) finding.Finding {
	if !c.authority.Public || icannSuffix(s.host) != s.host {
		return finding.Finding{}
	}
	return finding.InvalidName.Because(
		"%s is on this release's list of public suffixes, and a public CA refuses it unless the list has changed; "+
			"use a name below it", show(s.host)).Likely()
}

// icannSuffix is a name's public suffix, ignoring the list's private section as CAs do.
func icannSuffix(name string) string {
	for name != "" {
		suffix, icann := publicsuffix.PublicSuffix(name)
		switch {
		case suffix != name:
			name = suffix // the flag is reliable only for the suffix itself
		case icann:
			return suffix
		default:
			name = parent(name)
			// Some top-level domains are listed only as a wildcard, such as *.ck.
			if _, listed := publicsuffix.PublicSuffix("x." + suffix); name == "" && listed {
				return suffix
			}
		}
	}
	return ""
}

// registeredDomain is the name's ancestor that a registrar sells, or "" if it has none.
func registeredDomain(name string) string {
	if suffix := icannSuffix(name); suffix != "" {
		for owner := range ancestry(name) {
			if parent(owner) == suffix {
				return owner
			}
		}
	}
	return ""
}
