package preflight

import (
	"time"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
)

// SetLimit returns how many certificates the CA at a directory issues for one set
// of names in each period. The count is zero if no limit is known.
func SetLimit(directory string, config policy.Preflight) (count int, period time.Duration) {
	limit := ca.Find(directory, config.Authorities).SetLimit
	return limit.Certificates, limit.Period
}
