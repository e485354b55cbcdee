package history

import "github.com/certfence/certfence/policy"

// redirectedToHTTPS finds a self-check that failed at another URL than the one it asked for.
func redirectedToHTTPS(c *Challenge) policy.Finding {
	cure, known := lookUp(redirected, c.Status.Reason)
	if !known || c.byDNS() || !c.selfChecking() {
		return policy.Finding{}
	}
	return policy.RedirectedToHTTPS.Because(
		"the self-check of %s is redirected from HTTP to HTTPS, and fails there; %s", c.name(), cure)
}
