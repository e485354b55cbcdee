package diagnose

import (
	"regexp"
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

var redirectTarget = regexp.MustCompile(`Get "?https://([^/:"\s]+)`)

// redirectedToHTTPS finds a self-check that failed at another URL than the one it asked for.
func redirectedToHTTPS(c *Challenge) finding.Finding {
	cure, known := lookUp(redirected, c.Status.Reason)
	if !known || c.byDNS() || !c.selfCheckFails() || strings.Contains(c.Status.Reason, "proxyconnect") {
		return finding.Finding{}
	}
	match := redirectTarget.FindStringSubmatch(c.Status.Reason)
	if match != nil && !strings.EqualFold(match[1], c.name()) {
		cure = "it is sent to " + Quote(match[1]) +
			", so exempt /.well-known/acme-challenge/ from that redirect or login"
	}
	return finding.RedirectedToHTTPS.Because(
		"the self-check of %s is redirected from HTTP to HTTPS, and fails there; %s", c.name(), cure)
}
