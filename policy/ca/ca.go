// Package ca holds what is known of each certificate authority.
package ca

import (
	"cmp"
	"net/url"
	"strings"
	"time"

	"github.com/certfence/certfence/policy"
)

// An Authority is what is known of one CA. The zero value is a private one that the policy does not declare.
type Authority struct {
	// Name is empty unless the CA is built in.
	Name string
	// BuiltIn and Declared say where it is described: in this package, in the policy, or in both.
	BuiltIn, Declared bool
	Public            bool
	// AlwaysValidates is true of a CA that never issues without a challenge.
	AlwaysValidates bool
	// PreAuthorized is true of a CA that the policy says needs no challenge.
	PreAuthorized bool
	// Boulder is true of a CA that adds Boulder's rules to the standards.
	Boulder    bool
	Identities []string
	// LegacyAccounts is how its accounts' URIs began under ACMEv1, if that is known.
	LegacyAccounts string
	// Closed is when it stopped issuing, or zero.
	Closed time.Time
	// Requests is nil unless it is known which requests the CA refuses.
	Requests *Requests
	SetLimit SetLimit
	// AuthorizationReuse is the longest that it is known to issue again without a new challenge.
	AuthorizationReuse time.Duration

	profiles map[string]Profile
	entry    policy.Authority // the policy's
}

// Requests describes a CA that signs only these keys, only for DNS names and IP
// addresses, and only for a lifetime of its own choice.
type Requests struct{ RSASizes, ECDSASizes []int }

// A SetLimit is how many certificates the CA issues for one set of names in each period. Zero means none is known.
type SetLimit struct {
	Certificates int
	Period       time.Duration
}

// Interval is the shortest time between renewals that the limit can sustain.
func (l SetLimit) Interval() time.Duration {
	if l.Certificates == 0 {
		return 0
	}
	return l.Period / time.Duration(l.Certificates)
}

// A Profile is a kind of certificate that a CA offers.
type Profile struct {
	// Known is set if the profile is built in. Otherwise it has only the policy's limits.
	Known     bool
	Withdrawn bool
	// Names is the most that one order may have, or zero if that is not known.
	Names       int
	IPAddresses bool
	// Lifetimes are in order of date, and include changes that are announced.
	Lifetimes []Lifetime
}

// A Lifetime is that of the certificates issued from a date on.
type Lifetime struct {
	From     time.Time
	Duration time.Duration
}

// Find describes the CA at a directory. The policy's entry overrides what is built in.
func Find(directory string, declared []policy.Authority) Authority {
	var found Authority
	if parsed, err := url.Parse(directory); err == nil {
		known, isBuiltIn := builtIn[canonical(parsed.Hostname())]
		found = known
		found.BuiltIn, found.Public = isBuiltIn, isBuiltIn
	}
	overridden := found
	for _, entry := range declared {
		if strings.TrimSuffix(entry.Directory, "/") == strings.TrimSuffix(directory, "/") {
			overridden = found.with(entry)
		}
	}
	return overridden
}

func (a Authority) with(entry policy.Authority) Authority {
	a.Declared, a.PreAuthorized, a.entry = true, entry.PreAuthorized, entry
	if !adjusts(entry) {
		a.Public, a.Identities = false, nil
	}
	a.Public = a.Public || entry.Public
	a.Boulder = (a.Boulder && a.Public) || entry.Boulder
	if entry.CAAIdentities != nil {
		a.Identities = nil
		for _, identity := range entry.CAAIdentities {
			a.Identities = append(a.Identities, canonical(identity))
		}
	}
	a.SetLimit.Certificates = cmp.Or(entry.Limits.CertificatesPerSet, a.SetLimit.Certificates)
	a.SetLimit.Period = cmp.Or(entry.Limits.Period.Value(), a.SetLimit.Period, 7*day)
	return a
}

// adjusts reports whether an entry adds to a built-in CA. One with nothing but
// public and caaIdentities replaces both, so that it can turn them off.
func adjusts(entry policy.Authority) bool {
	return entry.PreAuthorized || entry.Boulder || entry.Limits != (policy.Limits{}) ||
		len(entry.Resolvers)+len(entry.Edge.Addresses)+len(entry.Edge.Hostnames)+len(entry.Edge.Proxies) > 0
}

// String names the CA in a message.
func (a Authority) String() string { return cmp.Or(a.Name, "the CA") }

// Profile describes the profile that an issuer names, or the default one for "".
func (a Authority) Profile(name string) Profile {
	profile, known := a.profiles[name]
	profile.Known = known
	profile.Names = cmp.Or(a.entry.Limits.NamesPerOrder, profile.Names)
	if lifetime := a.entry.Limits.Lifetime.Value(); lifetime > 0 {
		profile.Lifetimes = []Lifetime{{Duration: lifetime}}
	}
	return profile
}

// LifetimesFrom returns the lifetime at a moment, followed by those announced for later.
func (p Profile) LifetimesFrom(now time.Time) []Lifetime {
	lifetimes := p.Lifetimes
	for len(lifetimes) > 1 && !now.Before(lifetimes[1].From) {
		lifetimes = lifetimes[1:]
	}
	return lifetimes
}

// Resolvers are those that see DNS as the CA does: its own, or else the preflight's.
func (a Authority) Resolvers(config policy.Preflight) []string {
	if len(a.entry.Resolvers) > 0 {
		return a.entry.Resolvers
	}
	return config.Resolvers
}

// Edge is where the CA's challenges are answered: its own, or else the preflight's.
func (a Authority) Edge(config policy.Preflight) policy.Edge {
	edge, own := config.Edge, a.entry.Edge
	if own.Configured() {
		edge.Addresses, edge.Hostnames = own.Addresses, own.Hostnames
	}
	if len(own.Proxies) > 0 {
		edge.Proxies = own.Proxies
	}
	return edge
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }
