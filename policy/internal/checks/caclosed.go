package checks

import (
	"time"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
)

// caClosed finds an issuer whose CA is known to issue no more.
func caClosed(a *attempt.Attempt) policy.Finding {
	if a.CA.Closed.IsZero() {
		return policy.Finding{}
	}
	return policy.CAClosed.Because("%s orders from %s, which stopped issuing on %s; move it to another CA",
		a.DescribeIssuer(), a.CA, a.CA.Closed.Format(time.DateOnly))
}
