package policy

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/certfence/certfence/policy/finding"
)

const (
	// maxBudget leaves room within the webhooks' 5 s timeout.
	maxBudget    = 3 * time.Second
	maxResolvers = 8
)

// faults collects what is wrong with a document, by field path.
type faults struct{ field.ErrorList }

func (f *faults) add(fault *field.Error) { f.ErrorList = append(f.ErrorList, fault) }

func (f *faults) check(path *field.Path, value string, valid func(string) error) {
	if err := valid(value); err != nil {
		f.add(field.Invalid(path, finding.Printable(value, 100), err.Error()))
	}
}

func (f *faults) checkGiven(path *field.Path, value string, valid func(string) error) {
	if value != "" {
		f.check(path, value, valid)
	}
}

func (f *faults) checkEach(path *field.Path, values []string, valid func(string) error) {
	for i, value := range values {
		f.check(path.Index(i), value, valid)
	}
}

func (p *Policy) validate() field.ErrorList {
	var f faults
	if p.Version != 1 {
		f.add(field.Invalid(field.NewPath("version"), p.Version, "this certfence reads version 1"))
	}
	p.Topology.validate(&f, field.NewPath("topology"))
	p.Preflight.validate(&f, field.NewPath("preflight"))
	for i, exemption := range p.Exemptions {
		exemption.validate(&f, field.NewPath("exemptions").Index(i))
	}
	return f.ErrorList
}

func (t *Topology) validate(f *faults, path *field.Path) {
	f.check(path.Child("mode"), string(t.Mode), oneOf(Disabled, Audit, Enforce))
	f.check(path.Child("action"), string(t.Action), oneOf(Reject, Hold, Redirect))
	f.check(path.Child("scope"), string(t.Scope), oneOf(ScopeShim, ScopeAll))
	if t.Shims != nil && len(t.Shims) == 0 {
		f.add(field.Required(path.Child("shims"),
			"give gateway, ingress or both; to act on neither, set mode to audit"))
	}
	for i, shim := range t.Shims {
		f.check(path.Child("shims").Index(i), string(shim), oneOf(GatewayShim, IngressShim))
	}
	f.checkEach(path.Child("controlPlaneIssuers"), t.ControlPlaneIssuers, validIssuerPattern)
	f.checkEach(path.Child("externallySolvedIssuers"), t.ExternallySolvedIssuers, validIssuerPattern)

	path = path.Child("redirect")
	if t.Redirect.Gateway != nil && t.Redirect.Issuer != nil {
		f.add(field.Forbidden(path, "give a gateway or an issuer, not both"))
	}
	if gateway := t.Redirect.Gateway; gateway != nil {
		f.checkGiven(path.Child("gateway", "namespace"), gateway.Namespace, validNamespace)
		f.check(path.Child("gateway", "name"), gateway.Name, validName)
		f.checkGiven(path.Child("gateway", "sectionName"), gateway.SectionName, validName)
	}
	if issuer := t.Redirect.Issuer; issuer != nil {
		f.checkGiven(path.Child("issuer", "kind"), issuer.Kind, oneOf("Issuer", "ClusterIssuer"))
		f.check(path.Child("issuer", "name"), issuer.Name, validName)
	}
}

func (p *Preflight) validate(f *faults, path *field.Path) {
	f.check(path.Child("mode"), string(p.Mode), oneOf(Disabled, Audit, Enforce))
	validateResolvers(f, path.Child("resolvers"), p.Resolvers)
	f.check(path.Child("budget"), string(p.Budget), validBudget)
	p.Edge.validate(f, path.Child("edge"))
	for i, authority := range p.Authorities {
		authority.validate(f, path.Child("authorities").Index(i))
	}
}

func validateResolvers(f *faults, path *field.Path, resolvers []string) {
	f.checkEach(path, resolvers, ValidateResolver)
	if len(resolvers) > maxResolvers {
		f.add(field.TooMany(path, len(resolvers), maxResolvers))
	}
}

func (e Edge) validate(f *faults, path *field.Path) {
	f.checkEach(path.Child("addresses"), e.Addresses, validRange)
	f.checkEach(path.Child("hostnames"), e.Hostnames, validEdgeHostname)
	f.checkEach(path.Child("proxies"), e.Proxies, validRange)
}

func (a Authority) validate(f *faults, path *field.Path) {
	f.check(path.Child("directory"), a.Directory, validDirectory)
	f.checkEach(path.Child("caaIdentities"), a.CAAIdentities, validName)
	validateResolvers(f, path.Child("resolvers"), a.Resolvers)
	a.Edge.validate(f, path.Child("edge"))

	path = path.Child("limits")
	if a.Limits.NamesPerOrder < 0 {
		f.add(field.Invalid(path.Child("namesPerOrder"), a.Limits.NamesPerOrder, "must be more than 0"))
	}
	if a.Limits.CertificatesPerSet < 0 {
		f.add(field.Invalid(path.Child("certificatesPerSet"), a.Limits.CertificatesPerSet, "must be more than 0"))
	}
	f.checkGiven(path.Child("period"), string(a.Limits.Period), validPeriod)
	f.checkGiven(path.Child("lifetime"), string(a.Limits.Lifetime), validPeriod)
}

func (e Exemption) validate(f *faults, path *field.Path) {
	if len(e.Namespaces)+len(e.Issuers)+len(e.Hostnames) == 0 && e.Until == "" {
		f.add(field.Required(path, "give namespaces, issuers, hostnames or until; to excuse everything, set paused"))
	}
	f.checkEach(path.Child("namespaces"), e.Namespaces, validNamespace)
	f.checkEach(path.Child("issuers"), e.Issuers, validIssuerPattern)
	f.checkEach(path.Child("hostnames"), e.Hostnames, validIdentifier)
	f.checkGiven(path.Child("until"), e.Until, validUntil)
}

// ValidateResolver checks that a resolver is given as host:port.
func ValidateResolver(text string) error {
	host, port, _ := net.SplitHostPort(text)
	number, err := strconv.ParseUint(port, 10, 16)
	return require(err == nil && number > 0 && (net.ParseIP(host) != nil || validHostname(host) == nil),
		"must be host:port, such as 192.0.2.53:53 or [2001:db8::53]:53")
}

func oneOf[T ~string](allowed ...T) func(string) error {
	return func(text string) error {
		return require(slices.Contains(allowed, T(text)), fmt.Sprintf("must be one of %v", allowed))
	}
}

func validIssuerPattern(text string) error {
	id, ok := parseIssuerPattern(text)
	anyNamespace := id.Namespace == "" || id.Namespace == "*"
	anyName := id.Name == "*" && id.Namespace != ""
	return require(ok && (anyName || validName(id.Name) == nil) && (anyNamespace || validNamespace(id.Namespace) == nil),
		"must be ClusterIssuer/NAME or Issuer/NAMESPACE/NAME, where an Issuer's NAMESPACE and NAME may be *")
}

func validBudget(text string) error {
	budget := Duration(text).Value()
	return require(budget > 0 && budget <= maxBudget,
		"must be a duration such as 500ms, and at most "+maxBudget.String())
}

func validPeriod(text string) error {
	return require(Duration(text).Value() > 0, "must be a duration in hours, such as 168h")
}

func validRange(text string) error {
	_, err := parseRange(text)
	return require(err == nil, "must be an IP address or a CIDR range")
}

func validDirectory(text string) error {
	parsed, err := url.Parse(text)
	return require(err == nil && parsed.Scheme != "" && parsed.Host != "",
		"must be the URL in the issuer's spec.acme.server")
}

func validUntil(text string) error {
	_, err := parseUntil(text)
	return require(err == nil, "must be a date such as 2030-01-31, or a time such as 2030-01-31T12:00:00Z")
}

func validNamespace(text string) error {
	return require(len(validation.IsDNS1123Label(text)) == 0, "must be the name of a namespace")
}

func validName(text string) error {
	return require(len(validation.IsDNS1123Subdomain(text)) == 0,
		"must be a name of lower-case letters, digits, hyphens and dots")
}

func validHostname(text string) error {
	name := strings.ToLower(strings.TrimSuffix(text, "."))
	return require(validName(name) == nil && net.ParseIP(name) == nil, "must be a hostname")
}

// validEdgeHostname refuses a suffix such as *.com, which would put every name at the edge.
func validEdgeHostname(text string) error {
	name, isSuffix := strings.CutPrefix(strings.TrimSuffix(text, "."), "*.")
	return require(validHostname(name) == nil && (!isSuffix || strings.Contains(name, ".")),
		"must be a hostname, or *. and a domain")
}

// validIdentifier is lenient, since a name may need excusing for being invalid.
func validIdentifier(text string) error {
	return require(text != "" && !strings.ContainsAny(text, " /,"), "must be one name, as it stands in the Certificate")
}

func require(ok bool, otherwise string) error {
	if ok {
		return nil
	}
	return errors.New(otherwise)
}
