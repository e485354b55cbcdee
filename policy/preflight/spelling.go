package preflight

import (
	"fmt"
	"iter"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/text/unicode/norm"

	"github.com/certfence/certfence/policy/finding"
)

const (
	maxNameLength  = 253
	maxLabelLength = 63
	maxLabels      = 10 // Boulder's limit

	hostnameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789-"
)

// checkSpelling returns the finding that needs no DNS, if there is one. ordered
// holds all the order's names.
func (c *Check) checkSpelling(s subject, ordered map[string]bool) finding.Finding {
	isIP := s.ip.IsValid()
	if c.authority.Public && !isIP {
		if flaw := flawIn(s); flaw != "" {
			return invalidName(s, flaw)
		}
	}
	if c.authority.Boulder && !isIP {
		if strings.Count(s.host, ".") >= maxLabels {
			return finding.InvalidName.Because(
				"%s has more than %d labels, so the CA refuses it; correct or remove the name",
				show(s.Value), maxLabels)
		}
		if cover := "*." + parent(s.host); !s.wildcard && ordered[cover] {
			return finding.RedundantName.Because(
				"%s is covered by %s in the same certificate, and the CA refuses such an order; remove one of the two",
				show(s.Value), show(cover))
		}
	}
	switch {
	case s.Unsolvable.Reason != "":
		return s.Unsolvable
	case isIP && s.Method == DNS01:
		return finding.NoSolver.Because(
			"%s is an IP address, which DNS-01 cannot validate; give the issuer an HTTP-01 solver for it",
			show(s.Value))
	case s.wildcard && s.Method == HTTP01:
		return finding.WildcardNeedsDNS01.Because(
			"%s is a wildcard, which HTTP-01 cannot validate; give the issuer a DNS-01 solver for it", show(s.Value))
	case !isIP && !askable(s.host):
		return finding.LookupFailed.Because(
			"%s cannot be looked up in DNS as it is written; check its spelling", show(s.Value))
	}
	return finding.Finding{}
}

// flawIn says why a public CA would refuse a DNS name, or nothing.
func flawIn(s subject) string {
	switch {
	case len(s.Value) > maxNameLength:
		return fmt.Sprintf("is longer than %d bytes", maxNameLength)
	case strings.HasSuffix(s.Value, "."):
		return "ends in a dot"
	case strings.Contains(s.host, "*"):
		return "has a * that is not the whole of its first label"
	}
	for label := range strings.SplitSeq(s.host, ".") {
		if flaw := flawInLabel(label); flaw != "" {
			return flaw
		}
	}
	return flawInSuffix(s)
}

func invalidName(s subject, flaw string) finding.Finding {
	return finding.InvalidName.Because(
		"%s %s, so a public CA refuses it; correct or remove the name, or use a private issuer for it",
		show(s.Value), flaw)
}

func flawInLabel(label string) string {
	switch {
	case label == "":
		return "has an empty label"
	case !consistsOf(label, hostnameCharacters):
		return "has a character other than a-z, 0-9 and the hyphen (write international names in punycode)"
	case len(label) > maxLabelLength:
		return fmt.Sprintf("has a label longer than %d bytes", maxLabelLength)
	case strings.HasPrefix(label, "-") || strings.HasSuffix(label, "-"):
		return "has a label that starts or ends with a hyphen"
	case strings.HasPrefix(label, "xn--"):
		if decoded, err := idna.ToUnicode(label); err != nil || !norm.NFC.IsNormalString(decoded) {
			return "has a label that is not the punycode of normalized Unicode"
		}
	case len(label) >= 4 && label[2:4] == "--":
		return "has a reserved label, with hyphens as its third and fourth characters"
	}
	return ""
}

// hostOf returns what to look up for a name in a certificate.
func hostOf(name string) (host string, wildcard bool) {
	return strings.CutPrefix(canonical(name), "*.")
}

// askable reports whether a name can go into a query without escaping.
func askable(name string) bool {
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > maxLabelLength || !consistsOf(label, hostnameCharacters+"_") {
			return false
		}
	}
	return len(name) <= maxNameLength
}

func consistsOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }

// parent is empty for a top-level domain.
func parent(name string) string {
	_, rest, _ := strings.Cut(name, ".")
	return rest
}

// ancestry yields a name, then each name above it but the root.
func ancestry(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for owner := name; owner != ""; owner = parent(owner) {
			if !yield(owner) {
				return
			}
		}
	}
}
