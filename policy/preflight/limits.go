package preflight

import (
	"time"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
)

// SetLimit gives how many certificates the CA at a directory issues for one set
// of names in each period. The count is zero if no limit is known.
func SetLimit(directory string, config policy.Preflight) (count int, period time.Duration) {
	limit := ca.Find(directory, config.Authorities).SetLimit
	return limit.Certificates, limit.Period
}

// Lifetime gives that of a certificate issued now under a profile, or zero if it is not known.
func Lifetime(directory, profile string, config policy.Preflight, now time.Time) time.Duration {
	lifetimes := ca.Find(directory, config.Authorities).Profile(profile).LifetimesFrom(now)
	if len(lifetimes) == 0 {
		return 0
	}
	return lifetimes[0].Duration
}
