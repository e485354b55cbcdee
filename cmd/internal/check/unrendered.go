package check

import (
	"cmp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// A rendering picks out the findings that could change once placeholders are filled in.
// Its methods that return a string give the text with the deciding placeholder, or "" if there is none.
// Equal texts are taken to be filled in alike.
type rendering struct {
	site
	subject engine.Subject
	report  engine.Report
	view    *cluster.View
}

// revise replaces those findings with Unrendered, and withdraws the actions that rested on them.
func (r rendering) revise(result *engine.Result) {
	if result.Topology != nil {
		r.reviseDecision(result.Topology, policy.TopologyCheck)
	}
	if result.Preflight != nil {
		r.reviseDecision(result.Preflight, policy.PreflightCheck)
	}
	var actions []policy.Action
	for _, decision := range []*engine.Decision{result.Preflight, result.Topology} {
		if decision != nil && decision.Action != policy.Allow {
			actions = append(actions, decision.Action)
		}
	}
	if !slices.Contains(actions, result.Action) {
		result.Action = cmp.Or(append(actions, policy.Allow)...)
	}
}

func (r rendering) reviseDecision(decision *engine.Decision, check policy.Check) {
	var whole finding.Finding
	revised := false
	revise := func(f *finding.Finding, text string) {
		if text != "" {
			*f, revised = unrendered(text), true
		}
	}
	if ofWhole(decision.Outcome) {
		whole = decision.Finding
		revise(&whole, r.ofCertificate(whole))
	}
	for i := range decision.Names {
		f := &decision.Names[i]
		name, found := r.identifier(f.Name)
		if !found {
			continue
		}
		// The preflight looks at a name's spelling first, but with no solver it fails however it is spelt.
		unsolvable := name.Unsolvable.Reason != "" && r.report.Certificate == r.subject.Certificate
		if check == policy.PreflightCheck && unsolvable && templated(name.Value) != "" {
			f.Finding, revised = name.Unsolvable, true
		}
		revise(&f.Finding, r.ofName(check, name, f.Finding))
	}
	if !revised {
		return
	}
	decision.Outcome = finding.Worst(decision.Names)
	if whole.Verdict.WorseThan(decision.Verdict) {
		decision.Finding = whole
	}
	if decision.Verdict != finding.Fail {
		*decision = engine.Allowed(decision.Outcome)
	}
}

func unrendered(text string) finding.Finding {
	return finding.Unrendered.Because("the verdict depends on %s, which is not filled in; "+
		"render the manifests, and check the result", text)
}

func (r rendering) ofCertificate(f finding.Finding) string {
	cert := r.subject.Certificate
	if text := r.unfilled(origin(r.subject), "issuerRef"); text != "" {
		return text
	}
	if text := r.unfilled(origin(r.subject), "dnsNames", "ipAddresses"); text != "" && r.report.Issuer != nil {
		return text
	}
	switch f.Reason {
	case finding.IssuerNotFound:
		key := r.issuerKey()
		return cmp.Or(templated(string(key.Kind)), r.missing(key))
	case finding.NotACME:
		return cmp.Or(templated(cert.Spec.IssuerRef.Group), r.unfilled(r.issuerKey(), "spec", "acme"))
	case finding.PreAuthorized:
		return cmp.Or(r.server(), r.unfilled(r.issuerKey(), "solvers"))
	case finding.SecretTaken:
		return cmp.Or(templated(cert.Spec.SecretName), r.quoted(f, ""))
	case finding.InvalidRequest:
		return cmp.Or(r.commonName(), manifest.PlaceholderIn(cert.Spec.IPAddresses),
			templated(cert.Spec.LiteralSubject), r.quoted(f, ""))
	case finding.RenewsTooOften, finding.RefusedByCA:
		unfilled := r.unfilled(origin(r.subject), "duration", "renewBefore", "renewBeforePercentage", "size")
		return cmp.Or(unfilled, r.quoted(f, ""))
	default:
		return r.quoted(f, "")
	}
}

func (r rendering) issuerKey() cluster.Key {
	id := certmanager.IssuerOf(r.report.Certificate)
	return cluster.Key{Kind: cluster.Kind(id.Kind), Namespace: id.Namespace, Name: id.Name}
}

func (r rendering) identifier(value string) (name certmanager.Identifier, found bool) {
	i := slices.IndexFunc(r.report.Names, func(name certmanager.Identifier) bool { return name.Value == value })
	if i < 0 {
		return name, false
	}
	return r.report.Names[i], true
}

func (r rendering) ofName(check policy.Check, name certmanager.Identifier, f finding.Finding) string {
	if text := r.solverChoice(check, name); text != "" {
		return text
	}
	switch f.Reason {
	case finding.NoSolver, finding.WildcardNeedsDNS01:
		return ""
	case finding.CAAForbids:
		return cmp.Or(templated(name.Value), r.server())
	case finding.GatewayNotFound, finding.OwnerFallback, finding.UnsupportedParent, finding.NoMatchingParent,
		finding.NotAllowedByListeners, finding.NoMatchingListenerHostname, finding.NoHTTPListener, finding.HTTPSOnly:
		return cmp.Or(r.unfilled(r.issuerKey(), "parentRefs"), r.attachment(name.Parents.Effective, name.Value))
	case finding.IngressNotFound:
		for _, key := range r.view.Reads() {
			if key.Kind == cluster.Ingress && r.store.Get(key) == nil {
				return r.missing(key)
			}
		}
	}
	if check == policy.PreflightCheck && templated(name.Value) != "" {
		return name.Value
	}
	return r.quoted(f, name.Value)
}

// server asks whether the issuer's ACME server is a placeholder.
func (r rendering) server() string {
	if r.report.Issuer == nil {
		return ""
	}
	return templated(r.report.Issuer.GetSpec().ACME.Server)
}

// commonName asks whether the common name may turn out to be one of the names.
func (r rendering) commonName() string {
	spec := r.subject.Certificate.Spec
	for _, name := range slices.Concat(spec.DNSNames, spec.IPAddresses) {
		if c := compare(spec.CommonName, name); c.open != "" && spec.CommonName != "" {
			return c.open
		}
	}
	return ""
}

// quoted finds a placeholder that a message gives as the faulty value, and not just in naming an object.
func (r rendering) quoted(f finding.Finding, name string) string {
	if !f.Verdict.WorseThan(finding.Pass) {
		return ""
	}
	cert, message := r.subject.Certificate, f.Message
	for _, identity := range []string{name, ownerKey(cert).Name, cert.Name, cert.Spec.IssuerRef.Name, cert.Namespace} {
		if templated(identity) != "" {
			message = strings.Replace(message, identity, "", 1)
		}
	}
	return manifest.Placeholder(message)
}

// missing asks whether an object that was not found may yet be there under that name.
func (r rendering) missing(key cluster.Key) string {
	if r.delivery != nil && r.delivery.controlPlane.Get(key) != nil {
		return r.selection(key)
	}
	for _, entry := range r.templated[key.Kind] {
		if c := compareKey(entry, key); c.open != "" {
			return c.open
		}
	}
	return cmp.Or(templated(key.Name), templated(key.Namespace))
}

// compareKey compares an object's name and namespace, either of which may be a stand-in, with those that are asked for.
func compareKey(entry *manifest.Entry, key cluster.Key) comparison {
	part := func(written, asked string) comparison {
		if written != asked && manifest.IsStandIn(written) {
			return comparison{open: written}
		}
		return compare(written, asked)
	}
	return allOf(part(entry.Object.GetNamespace(), key.Namespace), part(entry.Object.GetName(), key.Name))
}

// selection asks whether a propagation policy may yet select an object.
func (r rendering) selection(key cluster.Key) string {
	object := r.delivery.controlPlane.Get(key)
	for _, selector := range r.delivery.fleet.Selectors(key.Kind) {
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

// unfilled gives a placeholder that stood for one of these fields, which can hold no text, such as a port or a list.
func (r rendering) unfilled(key cluster.Key, fields ...string) (text string) {
	if entry := r.declared[key]; entry != nil {
		for _, field := range fields {
			text = cmp.Or(text, entry.Unfilled[field])
		}
	}
	return text
}

// solverChoice asks whether cert-manager may pick a solver for the name that would change this check's finding.
func (r rendering) solverChoice(check policy.Check, name certmanager.Identifier) string {
	if r.report.Issuer == nil {
		return ""
	}
	open := r.unfilled(r.issuerKey(),
		"solvers", "selector", "matchLabels", "dnsNames", "dnsZones", "http01", "gatewayHTTPRoute", "dns01")
	for _, solver := range r.report.Issuer.GetSpec().ACME.Solvers {
		c := selects(solver.Selector, r.subject.Certificate, name.Value)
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

// templated gives the text if it holds a placeholder, and otherwise "".
func templated(text string) string {
	if manifest.Placeholder(text) == "" {
		return ""
	}
	return text
}
