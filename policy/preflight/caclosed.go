package preflight

import (
	"time"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// caClosed finds an issuer whose CA is known to issue no more.
func caClosed(a *certmanager.Attempt) finding.Finding {
	if a.CA.Closed.IsZero() {
		return finding.Finding{}
	}
	return finding.CAClosed.Because("%s orders from %s, which stopped issuing on %s; move it to another CA",
		a.DescribeIssuer(), a.CA, a.CA.Closed.Format(time.DateOnly))
}
