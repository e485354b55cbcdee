// Package policy is the policy that operators write: its schema, and how several documents merge.
package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// Where a policy lives: under ConfigMapKey in ConfigMaps labelled ConfigMapLabel: "true".
const (
	ConfigMapLabel = "certfence.io/policy"
	ConfigMapKey   = "policy.yaml"
)

// A Policy says which checks run and what is done about a Fail.
// docs/policy.md describes each field.
type Policy struct {
	Version    int         `json:"version"`
	Paused     bool        `json:"paused"`
	Topology   Topology    `json:"topology"`
	Preflight  Preflight   `json:"preflight"`
	Exemptions []Exemption `json:"exemptions"`
}

// A Mode says how far a check goes.
type Mode string

// The modes.
const (
	Disabled Mode = "disabled"
	Audit    Mode = "audit"
	Enforce  Mode = "enforce"
)

// A Scope says whose Certificates the topology check acts on.
type Scope string

// The scopes.
const (
	ScopeShim Scope = "shim"
	ScopeAll  Scope = "all"
)

// A Shim is a controller of cert-manager's that makes Certificates from annotations.
type Shim string

// The shims. GatewayShim covers ListenerSets too.
const (
	GatewayShim Shim = "gateway"
	IngressShim Shim = "ingress"
)

// Topology configures the check of whether a cluster should and can issue.
type Topology struct {
	Mode                    Mode           `json:"mode"`
	Action                  Action         `json:"action"`
	Scope                   Scope          `json:"scope"`
	OwnerFallback           *bool          `json:"ownerFallback"`
	ControlPlaneIssuers     IssuerPatterns `json:"controlPlaneIssuers"`
	ExternallySolvedIssuers IssuerPatterns `json:"externallySolvedIssuers"`
	Redirect                RedirectTarget `json:"redirect"`
	// Fields that came after the first release are omitted when unset, so that a policy keeps its hash.
	Shims        []Shim `json:"shims,omitempty"`
	HoldRenewals bool   `json:"holdRenewals,omitempty"`
}

// A RedirectTarget names at most one of a Gateway and an issuer.
type RedirectTarget struct {
	Gateway *GatewayTarget `json:"gateway,omitempty"`
	Issuer  *IssuerTarget  `json:"issuer,omitempty"`
}

// A GatewayTarget replaces a solver's parents. With no namespace, it is the Certificate's.
type GatewayTarget struct {
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	SectionName string `json:"sectionName,omitempty"`
}

// An IssuerTarget replaces a Certificate's issuer. With no kind, it is an Issuer.
type IssuerTarget struct {
	Kind string `json:"kind,omitempty"`
	Name string `json:"name"`
}

// Preflight configures the check of what the CA will see in DNS.
type Preflight struct {
	Mode         Mode        `json:"mode"`
	Resolvers    []string    `json:"resolvers"`
	Budget       Duration    `json:"budget"`
	HoldRenewals bool        `json:"holdRenewals"`
	Edge         Edge        `json:"edge"`
	Authorities  []Authority `json:"authorities"`
}

// Edge says where the fleet answers HTTP-01 challenges.
type Edge struct {
	Addresses Ranges `json:"addresses"`
	// Hostnames may include *.SUFFIX, for a platform that gives each Gateway a name below SUFFIX.
	Hostnames []string `json:"hostnames"`
	Proxies   Ranges   `json:"proxies"`
}

// Configured reports whether the edge says where it is. Proxies alone do not.
func (e Edge) Configured() bool { return len(e.Addresses)+len(e.Hostnames) > 0 }

// NamesGateway reports whether a hostname is below a "*.SUFFIX" of the edge, and so is one Gateway's own name.
func (e Edge) NamesGateway(hostname string) bool {
	return slices.ContainsFunc(e.Hostnames, func(pattern string) bool {
		suffix, wildcard := strings.CutPrefix(strings.ToLower(strings.TrimSuffix(pattern, ".")), "*")
		return wildcard && strings.HasSuffix(hostname, suffix)
	})
}

// An Authority describes an ACME CA that is not built in, or overrides one that is.
type Authority struct {
	Directory     string   `json:"directory"`
	Public        bool     `json:"public"`
	CAAIdentities []string `json:"caaIdentities"`
	PreAuthorized bool     `json:"preAuthorized,omitempty"`
	Boulder       bool     `json:"boulder,omitempty"`
	Resolvers     []string `json:"resolvers,omitempty"`
	Edge          Edge     `json:"edge,omitzero"`
	Limits        Limits   `json:"limits,omitzero"`
}

// Limits override a CA's built-in numbers. One that is unset stays as built in.
type Limits struct {
	NamesPerOrder int `json:"namesPerOrder,omitempty"`
	// CertificatesPerSet may be issued for one set of names in each Period.
	CertificatesPerSet int      `json:"certificatesPerSet,omitempty"`
	Period             Duration `json:"period,omitempty"`
	// Lifetime is that of a certificate.
	Lifetime Duration `json:"lifetime,omitempty"`
}

// Default is the policy of a cluster with no policy ConfigMap.
func Default() *Policy {
	return &Policy{
		Version:   1,
		Topology:  Topology{Mode: Audit, Action: Reject, Scope: ScopeShim},
		Preflight: Preflight{Mode: Audit, Budget: "1s"},
	}
}

// Hash identifies the policy's content, so that a fleet's clusters can be compared.
func (p *Policy) Hash() string {
	encoded, _ := json.Marshal(p) // plain data always encodes
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:6])
}

// A Duration is text such as "1s". It stays text so that a bad one is reported with its field path.
type Duration string

// Value is the parsed duration, or zero if the text is not a duration.
func (d Duration) Value() time.Duration {
	value, _ := time.ParseDuration(string(d))
	return value
}

// Ranges are IP addresses and CIDR ranges.
type Ranges []string

// Contains reports whether any range holds the address.
func (r Ranges) Contains(addr netip.Addr) bool {
	return slices.ContainsFunc(r, func(text string) bool {
		prefix, err := parseRange(text)
		return err == nil && prefix.Contains(addr.Unmap())
	})
}

func parseRange(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		addr = addr.Unmap()
		return addr.Prefix(addr.BitLen())
	}
	return netip.ParsePrefix(text)
}
