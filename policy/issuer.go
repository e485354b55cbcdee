package policy

import (
	"slices"
	"strings"
)

// An IssuerID names an issuer, with cert-manager's defaults applied.
type IssuerID struct {
	// Group is empty for cert-manager's own issuers.
	Group string
	Kind  string
	// Namespace is empty for a ClusterIssuer.
	Namespace string
	Name      string
}

// String returns the issuer as a policy would name it.
func (id IssuerID) String() string {
	switch {
	case id.Group != "":
		return id.Kind + "." + id.Group + "/" + id.Name
	case id.Namespace != "":
		return id.Kind + "/" + id.Namespace + "/" + id.Name
	default:
		return id.Kind + "/" + id.Name
	}
}

// IssuerPatterns are of the forms ClusterIssuer/NAME and Issuer/NAMESPACE/NAME.
// An Issuer's NAMESPACE and NAME may each be *.
type IssuerPatterns []string

// Match reports whether any pattern names the issuer.
func (p IssuerPatterns) Match(id IssuerID) bool {
	return slices.ContainsFunc(p, func(text string) bool {
		pattern, ok := parseIssuerPattern(text)
		if pattern.Namespace == "*" {
			pattern.Namespace = id.Namespace
		}
		if pattern.Name == "*" && id.Name != "" {
			pattern.Name = id.Name
		}
		return ok && pattern == id
	})
}

func parseIssuerPattern(text string) (id IssuerID, ok bool) {
	id.Kind, id.Name, _ = strings.Cut(text, "/")
	if id.Kind == "Issuer" {
		id.Namespace, id.Name, _ = strings.Cut(id.Name, "/")
		return id, id.Namespace != "" && id.Name != ""
	}
	return id, id.Kind == "ClusterIssuer" && id.Name != ""
}
