package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// The methods here find the placeholder that a finding depends on. Those that return a string return the
// text that has it, or "" if there is none. Equal texts are taken to be filled in alike.

func (ev *evaluation) ofCertificate(f finding.Finding) string {
	cert := ev.subject.Certificate
	if text := ev.unfilled(origin(ev.subject), "issuerRef"); text != "" {
		return text
	}
	if text := ev.unfilled(origin(ev.subject), "dnsNames", "ipAddresses"); text != "" && ev.report.Issuer != nil {
		return text
	}
	switch f.Reason {
	case finding.IssuerNotFound:
		key := ev.issuerKey()
		return cmp.Or(templated(string(key.Kind)), ev.missing(key))
	case finding.NotACME:
		return cmp.Or(templated(cert.Spec.IssuerRef.Group), ev.unfilled(ev.issuerKey(), "spec", "acme"))
	case finding.PreAuthorized:
		return cmp.Or(ev.server(), ev.unfilled(ev.issuerKey(), "solvers"))
	case finding.SecretTaken:
		return cmp.Or(templated(cert.Spec.SecretName), manifest.PlaceholderIn(cert.Spec.DNSNames))
	case finding.ShimRefuses:
		return ev.shimAnnotation()
	}
	if !f.Verdict.WorseThan(finding.Pass) {
		return ""
	}
	// The names have findings of their own, and the rest only identify objects.
	spec := cert.Spec
	spec.SecretName, spec.SecretTemplate, spec.IssuerRef.Name, spec.CommonName, spec.DNSNames = "", nil, "", "", nil
	return cmp.Or(ev.commonName(), manifest.PlaceholderIn(spec),
		ev.unfilled(origin(ev.subject), "duration", "renewBefore", "renewBeforePercentage", "size"))
}

// shimAnnotation finds a placeholder among the annotations that cert-manager parses on the Certificate's owner.
func (ev *evaluation) shimAnnotation() (text string) {
	if owner := ev.store.Get(ownerKey(ev.subject.Certificate)); owner != nil {
		for _, key := range slices.Sorted(maps.Keys(owner.GetAnnotations())) {
			if strings.Contains(key, "cert-manager.io/") && !strings.HasSuffix(key, "issuer") {
				text = cmp.Or(text, templated(owner.GetAnnotations()[key]))
			}
		}
	}
	return text
}

func (ev *evaluation) issuerKey() cluster.Key {
	id := certmanager.IssuerOf(ev.report.Certificate)
	return cluster.Key{Kind: cluster.Kind(id.Kind), Namespace: id.Namespace, Name: id.Name}
}

func (ev *evaluation) identifier(value string) (name certmanager.Identifier, found bool) {
	i := slices.IndexFunc(ev.report.Names, func(name certmanager.Identifier) bool { return name.Value == value })
	if i < 0 {
		return name, false
	}
	return ev.report.Names[i], true
}

func (ev *evaluation) ofName(check policy.Check, name certmanager.Identifier, f finding.Finding) string {
	if text := ev.solverChoice(check, name); text != "" {
		return text
	}
	switch f.Reason {
	case finding.NoSolver, finding.WildcardNeedsDNS01:
		return ""
	case finding.CAAForbids:
		return cmp.Or(templated(name.Value), ev.server())
	case finding.GatewayNotFound, finding.OwnerFallback, finding.UnsupportedParent, finding.NoMatchingParent,
		finding.NotAllowedByListeners, finding.NoMatchingListenerHostname, finding.NoHTTPListener, finding.HTTPSOnly:
		return cmp.Or(ev.unfilled(ev.issuerKey(), "parentRefs"), ev.attachment(name.Parents.Effective, name.Value))
	case finding.IngressNotFound:
		for _, key := range ev.view.Reads() {
			if key.Kind == cluster.Ingress && ev.store.Get(key) == nil {
				return ev.missing(key)
			}
		}
	}
	if check == policy.PreflightCheck && templated(name.Value) != "" {
		return name.Value
	}
	if !f.Verdict.WorseThan(finding.Pass) || name.Solver == nil {
		return ""
	}
	if check == policy.TopologyCheck {
		return manifest.PlaceholderIn(name.Solver.HTTP01)
	}
	return manifest.PlaceholderIn(name.Solver.DNS01)
}

// server asks whether the issuer's ACME server is a placeholder.
func (ev *evaluation) server() string {
	if ev.report.Issuer == nil {
		return ""
	}
	return templated(ev.report.Issuer.GetSpec().ACME.Server)
}

// commonName asks whether the common name may turn out to be one of the names.
func (ev *evaluation) commonName() string {
	spec := ev.subject.Certificate.Spec
	for _, name := range slices.Concat(spec.DNSNames, spec.IPAddresses) {
		if c := compare(spec.CommonName, name); c.open != "" && spec.CommonName != "" {
			return c.open
		}
	}
	return ""
}

// missing asks whether an object that was not found may yet be there under that name.
func (ev *evaluation) missing(key cluster.Key) string {
	if ev.delivery != nil && ev.delivery.controlPlane.Get(key) != nil {
		return ev.selection(key)
	}
	for _, entry := range ev.templated[key.Kind] {
		if c := compareKey(entry, key); c.open != "" {
			return c.open
		}
	}
	return cmp.Or(templated(key.Name), templated(key.Namespace))
}

// compareKey compares an object's name and namespace, either of which may be a stand-in, with those that are asked for.
func compareKey(entry *tree.Object, key cluster.Key) comparison {
	part := func(written, asked string) comparison {
		if written != asked && manifest.IsStandIn(written) {
			return comparison{open: written}
		}
		return compare(written, asked)
	}
	return allOf(part(entry.Object.GetNamespace(), key.Namespace), part(entry.Object.GetName(), key.Name))
}

// selection asks whether a propagation policy may yet select an object.
func (ev *evaluation) selection(key cluster.Key) string {
	object := ev.delivery.controlPlane.Get(key)
	for _, selector := range ev.delivery.fleet.Selectors(key.Kind) {
		c := compare(cmp.Or(selector.Namespace, key.Namespace), key.Namespace)
		if selector.Name != "" {
			c = allOf(c, compare(selector.Name, key.Name))
		} else {
			c = allOf(c, compareLabels(selector.LabelSelector, object.GetLabels()))
		}
		if c.open != "" {
			return c.open
		}
	}
	return ""
}

// unfilled returns a placeholder that stood for one of these fields, which can hold no text, such as a port or a list.
func (ev *evaluation) unfilled(key cluster.Key, fields ...string) (text string) {
	if entry := ev.entry(key); entry != nil {
		for _, field := range fields {
			text = cmp.Or(text, entry.Unfilled[field])
		}
	}
	return text
}

// solverChoice asks whether cert-manager may pick a solver for the name that would change this check's finding.
func (ev *evaluation) solverChoice(check policy.Check, name certmanager.Identifier) string {
	if ev.report.Issuer == nil {
		return ""
	}
	open := ev.unfilled(ev.issuerKey(),
		"solvers", "selector", "matchLabels", "dnsNames", "dnsZones", "http01", "gatewayHTTPRoute", "dns01")
	for _, solver := range ev.report.Issuer.GetSpec().ACME.Solvers {
		c := selects(solver.Selector, ev.subject.Certificate, name.Value)
		if c.never || (solver.DNS01 == nil && strings.HasPrefix(name.Value, "*.")) {
			continue
		}
		alike := solvesAlike(check, &solver, name.Solver)
		if alike && c.open == "" && manifest.PlaceholderIn(solver.Selector) != "" {
			return "" // it was written for this name, with the same variable
		}
		if !alike {
			open = cmp.Or(open, c.open)
		}
	}
	return open
}

func selects(selector *cmacme.CertificateDNSNameSelector, cert *cmapi.Certificate, name string) comparison {
	if selector == nil {
		return comparison{}
	}
	var conditions, names, zones []comparison
	for key, value := range selector.MatchLabels {
		conditions = append(conditions, compare(value, cert.Labels[key]))
	}
	for _, selected := range selector.DNSNames {
		names = append(names, compare(selected, name))
	}
	for _, zone := range selector.DNSZones {
		zones = append(zones, compare(zone, name), compareSuffix(name, "."+zone))
	}
	for _, alternatives := range [][]comparison{names, zones} {
		if len(alternatives) > 0 {
			conditions = append(conditions, anyOf(alternatives...))
		}
	}
	return allOf(conditions...)
}

// solvesAlike compares what a check reads of two solvers: HTTP-01 for topology, and DNS-01 for the preflight.
func solvesAlike(check policy.Check, a, b *cmacme.ACMEChallengeSolver) bool {
	switch {
	case b == nil:
		return false
	case check == policy.TopologyCheck:
		bothWithoutRoute := certmanager.RouteSolver(a) == nil && certmanager.RouteSolver(b) == nil
		return bothWithoutRoute || equality.Semantic.DeepEqual(a.HTTP01, b.HTTP01)
	default:
		return equality.Semantic.DeepEqual(a.DNS01, b.DNS01)
	}
}

// templated returns the text if it holds a placeholder, and otherwise "".
func templated(text string) string {
	if manifest.Placeholder(text) == "" {
		return ""
	}
	return text
}
