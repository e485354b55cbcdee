package diagnose

import (
	"regexp"
	"slices"
	"strings"

	"github.com/certfence/certfence/policy/certmanager"
)

// withCure returns an error, followed by its cure if one is known.
func (i *Issuance) withCure(c class, text string) string {
	if cure := i.cure(c, text); cure != "" {
		return text + "; " + cure
	}
	return text
}

// cure goes by what is known of this cluster before the table of errors. It returns "" if it knows none.
func (i *Issuance) cure(c class, text string) string {
	if cure := i.missingSecretCure(text); cure != "" {
		return cure
	}
	switch {
	case slices.ContainsFunc(knownIssues, func(k issue) bool { return k.errors != nil && i.shows(k) }):
		return "" // the issue has its own
	case strings.Contains(text, "gateway api is not enabled"):
		return i.Controller().HowToEnable(certmanager.GatewayKind) + ", once the Gateway API CRDs are installed"
	case i.Order == nil && len(i.Challenges) == 0 && i.issuerIsNotACME(text):
		if cure, known := lookUp(unsigned, text); known {
			return cure
		}
	}
	cure, _ := lookUp(c, text)
	return cure
}

// issuerIsNotACME goes by the error where the issuer cannot be read.
func (i *Issuance) issuerIsNotACME(text string) bool {
	if i.Issuer != nil {
		return i.Issuer.GetSpec().ACME == nil
	}
	return certmanager.IssuerOf(i.Certificate).Group != "" || strings.Contains(strings.ToLower(text), "vault")
}

var missingSecret = regexp.MustCompile(`secrets? "([a-z0-9.-]+)" not found`)

// missingSecretCure looks for the Secret that an error misses, where cert-manager does.
func (i *Issuance) missingSecretCure(text string) string {
	match, namespace := missingSecret.FindStringSubmatch(text), i.Certificate.Namespace
	if usesClusterIssuer(i) {
		namespace = i.Controller().ClusterResourceNamespace
	}
	if match == nil || i.Issuer == nil || (usesClusterIssuer(i) && !i.Controller().Known) {
		return ""
	}
	name := namespace + "/" + match[1]
	if secret, _ := i.View().Secret(namespace, match[1]); secret != nil {
		return "Secret " + name + " exists by now, so restart cert-manager to make it look again"
	}
	return "create Secret " + name
}
