package engine_test

import (
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/dnstest"
)

func TestHTTPSMayBeReachedByAnUnseenRedirect(t *testing.T) {
	local, own := ownerGateway(""), acmeIssuer("acme", letsEncrypt, viaOwner)
	temporary := ownerGateway(`acme.cert-manager.io/http01-edit-in-place: "true"`)
	shared := edgeGateway("public", "", `{name: tls, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}, tls: {certificateRefs: [{name: wild}]}}`)
	const wild = `Secret {metadata: {namespace: edge, name: wild}}`
	var siblings []string
	for i := range 63 {
		siblings = append(siblings, httpsListener(fmt.Sprintf("s%d.example.com", i), fmt.Sprint("s", i)))
	}
	checkRows(t, map[string]row{
		"no Secret":                      {world{objects: []string{local, own}}, "Fail/NoHTTPListener hold", ""},
		"a Secret":                       {world{objects: []string{local, own, localSecret}}, "Warn/HTTPSOnly allow", "it issues only if plain HTTP is redirected there"},
		"a status that shows the Secret": {world{objects: []string{local, own}, status: delivered, hidden: noSecrets}, "Warn/HTTPSOnly allow", ""},
		"a temporary certificate":        {world{objects: []string{temporary, own}}, "Warn/HTTPSOnly allow", ""},
		"a listener with another Secret": {world{objects: []string{local, shared, wild}}, "Warn/HTTPSOnly allow", ""},
		"which cannot be read":           {world{objects: []string{local, shared}, hidden: noSecrets}, "Warn/HTTPSOnly allow", ""},
		"which is missing":               {world{objects: []string{local, shared}}, "Fail/NoHTTPListener hold", ""},

		"the owner makes up for a missing Gateway": {world{objects: []string{local, localSecret}}, "Warn/OwnerFallback allow", ""},
		"unless ownerFallback is off":              {world{objects: []string{local, localSecret}, policy: `topology: {ownerFallback: false}`}, "Fail/GatewayNotFound reject", ""},
		"it is not known whether the Secret exists": {world{objects: []string{local}, hidden: noSecrets}, "Fail/GatewayNotFound hold",
			"not rejected, since it could issue through Gateway shop/gw if its Secret exists, which is not known yet"},
		"the status says that it does not": {world{objects: []string{local}, hidden: noSecrets, status: noSecretYet}, "Fail/GatewayNotFound reject", ""},
		"a sibling has its Secret": {world{objects: []string{ownerGateway("", httpsListener("api.example.com", "api")), `Secret {metadata: {namespace: shop, name: api}}`}},
			"Fail/GatewayNotFound hold", "not rejected, since that would also stop Certificate api, which may issue"},
		"none of 63 siblings has": {world{objects: []string{ownerGateway("", siblings...)}}, "Fail/GatewayNotFound reject", ""},
		"the last of them has": {world{objects: []string{ownerGateway("", siblings...), `Secret {metadata: {namespace: shop, name: s62}}`}},
			"Fail/GatewayNotFound hold", "would also stop Certificate s62"},

		"a propagated owner":            {world{objects: []string{own}, status: delivered, hidden: noSecrets}, "Fail/NoHTTPListener hold", ""},
		"the incident":                  {world{hidden: noSecrets}, "Fail/GatewayNotFound reject", ""},
		"the incident, with its Secret": {world{status: delivered, hidden: noSecrets}, "Fail/GatewayNotFound reject", ""},
		"with ownerFallback on":         {world{status: delivered, hidden: noSecrets, policy: `topology: {ownerFallback: true}`}, "Warn/OwnerFallback allow", ""},
	})
}

func TestTraefikTriesEachParentsSectionOnAll(t *testing.T) {
	const wrongSection = `{namespace: edge, name: public, sectionName: web}`
	via := func(parents string) string {
		return acmeIssuer("acme", letsEncrypt, `{http01: {gatewayHTTPRoute: {parentRefs: [`+parents+`]}}}`)
	}
	public := func(class string) string {
		return `Gateway {metadata: {namespace: edge, name: public}, spec: {gatewayClassName: ` + class + `, listeners: [` + openHTTP + `]}}`
	}
	checkRows(t, map[string]row{
		"two of the solver's": {world{objects: []string{via(wrongSection + `, {name: other}`), public("any")}}, "Warn/NoMatchingParent allow",
			`through Gateway edge/public, but its listener "web" does not take the route; only Traefik attaches it to another`},
		"the owner, on Traefik": {world{objects: []string{via(wrongSection), public("traefik")}}, "Warn/NoMatchingParent allow", ""},
		"the owner, elsewhere":  {world{objects: []string{via(wrongSection), public("envoy")}}, "Fail/NoHTTPListener hold", ""},
	})
}

func TestAGatewaysStatus(t *testing.T) {
	const pending = `conditions: [{type: Accepted, status: Unknown, reason: Pending}]`
	listener := func(condition string) string { return `listeners: [{name: http, conditions: [{` + condition + `}]}]` }
	public := func(status string) []string { return []string{edgeGateway("public", status, openHTTP)} }
	checkRows(t, map[string]row{
		"none":    {world{objects: public("")}, "Pass/Attachable allow", ""},
		"pending": {world{objects: public(pending)}, "Warn/GatewayNotReady allow", "which would accept the route, but no controller has accepted it yet"},
		"its own Accepted=False, as under Traefik": {world{objects: public(`conditions: [{type: Accepted, status: "False", reason: ListenersNotValid}]`)}, "Pass/Attachable allow", ""},
		"an invalid listener": {world{objects: public(listener(`type: Accepted, status: "False", reason: PortUnavailable`))}, "Warn/GatewayNotReady allow",
			`its HTTP listener "http" reports Accepted=False (PortUnavailable)`},
		"a listener in conflict":  {world{objects: public(listener(`type: Conflicted, status: "True"`))}, "Warn/GatewayNotReady allow", ""},
		"one not yet programmed":  {world{objects: public(listener(`type: Programmed, status: "False", reason: Pending`))}, "Pass/Attachable allow", ""},
		"another parent is ready": {world{objects: append(public(pending), ownerGateway("", openHTTP))}, "Pass/Attachable allow", ""},
		"a pending target": {world{objects: []string{edgeGateway("local", pending, openHTTP)}, policy: toGateway}, "Fail/GatewayNotFound hold",
			"not redirected, since the target, Gateway edge/local, gives GatewayNotReady"},
	})
}

func TestARenewalIsTriedInSpiteOfAFaultOfItsSolver(t *testing.T) {
	// This owner cannot take the route itself.
	local := `Gateway {metadata: {namespace: shop, name: gw, annotations: {cert-manager.io/cluster-issuer: acme}}, spec: {listeners: [
		{name: web, protocol: TLS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [{name: web}]}}]}}`
	edited := func(s *engine.Subject) {
		s.Certificate.Generation, s.Certificate.Status.Conditions[0].ObservedGeneration = 2, 1
	}
	checkRows(t, map[string]row{
		"issued here":    {world{objects: []string{local}, status: issued}, "Fail/GatewayNotFound allow", "topology.holdRenewals holds such renewals too"},
		"at its Order":   {world{objects: []string{local}, status: renewing, stage: certmanager.OrderCreate}, "Fail/GatewayNotFound allow", ""},
		"with no solver": {world{objects: []string{local, acmeIssuer("acme", letsEncrypt)}, status: issued}, "Fail/NoSolver allow", ""},
		"holdRenewals":   {world{objects: []string{local}, status: issued, policy: `topology: {holdRenewals: true, action: hold}`}, "Fail/GatewayNotFound hold", ""},
		"restored from a backup, without its revision": {world{objects: []string{local}, status: delivered}, "Fail/GatewayNotFound allow", ""},
		"not Ready":              {world{objects: []string{local}, status: reissuing("RequestChanged")}, "Fail/GatewayNotFound reject", ""},
		"Ready before its edit":  {world{objects: []string{local}, status: issued, edit: edited}, "Fail/GatewayNotFound reject", ""},
		"a propagated owner":     {world{status: issued}, "Fail/GatewayNotFound reject", ""},
		"a propagated Secret":    {world{objects: []string{local, karmadaSecret}, status: issued}, "Fail/GatewayNotFound reject", ""},
		"no fault of its solver": {world{objects: []string{local}, status: issued, policy: `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`}, "Fail/IssuedByControlPlane reject", ""},
	})
}

const (
	bound     = privateCA + `, externalAccountBinding: {keyID: k, keySecretRef: {name: eab}}`
	otherZone = `{selector: {dnsZones: [example.org]}, http01: {ingress: {}}}`
)

func TestNotEveryCAValidates(t *testing.T) {
	const declared = `preflight: {authorities: [{directory: "https://ca.example.net/dir", preAuthorized: %t}]}`
	knative := func(s *engine.Subject) {
		s.Certificate.OwnerReferences = []metav1.OwnerReference{{APIVersion: "networking.internal.knative.dev/v1alpha1", Kind: "Certificate", Controller: new(true)}}
	}
	issuer := func(fields string, solvers ...string) []string {
		return []string{acmeIssuer("acme", fields, solvers...)}
	}
	checkRows(t, map[string]row{
		"no solvers":                   {world{objects: issuer(privateCA)}, "NotApplicable/PreAuthorized allow", `ClusterIssuer "acme" has no solvers`},
		"none at Let's Encrypt":        {world{objects: issuer(letsEncrypt)}, "Fail/NoSolver hold", ""},
		"declared pre-authorized":      {world{objects: issuer(privateCA, viaPublic), policy: fmt.Sprintf(declared, true)}, "NotApplicable/PreAuthorized allow", ""},
		"a bound account":              {world{objects: issuer(bound, otherZone)}, "Fail/NoSolver allow", "declare the CA in preflight.authorities"},
		"at a declared CA":             {world{objects: issuer(bound, otherZone), policy: fmt.Sprintf(declared, false)}, "Fail/NoSolver hold", ""},
		"whose Gateway is missing":     {world{objects: issuer(bound, viaPublic)}, "Fail/GatewayNotFound reject", ""},
		"the control plane's, first":   {world{objects: issuer(privateCA), policy: `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`}, "Fail/IssuedByControlPlane reject", ""},
		"Karmada's Secret, last":       {world{objects: append(issuer(privateCA), karmadaSecret)}, "Fail/SecretPropagated hold", ""},
		"Knative":                      {world{edit: knative}, "NotApplicable/SolvedExternally allow", "Knative owns the Certificate"},
		"Knative and Karmada's Secret": {world{objects: []string{karmadaSecret}, edit: knative}, "Fail/SecretPropagated hold", ""},
	})
}

func TestThePreflightHoldsOnlyForACAThatSeesOurDNS(t *testing.T) {
	server, err := dnstest.Start("shop.example.com. A 198.51.100.7")
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	dns := resolver.New(resolver.Options{})
	defer dns.Close()
	preflight := func(more string) string {
		return fmt.Sprintf(`preflight: {resolvers: [%q], edge: {addresses: [192.0.2.10]}, %s}`, server.Addr(), more)
	}
	declared := preflight(`authorities: [{directory: "https://ca.example.net/dir"}]`)
	at := func(fields, solver string) []string {
		return []string{ownerGateway(""), acmeIssuer("acme", fields, solver)}
	}

	for what, test := range map[string]row{
		"built in":           {world{policy: preflight("")}, "Fail/PointsElsewhere hold", ""},
		"declared":           {world{objects: at(privateCA, viaOwner), policy: declared}, "Fail/PointsElsewhere hold", ""},
		"neither":            {world{objects: at(privateCA, viaOwner), policy: preflight("")}, "Fail/PointsElsewhere allow", "its CA may see other DNS; declare the CA in preflight.authorities"},
		"neither, audited":   {world{objects: at(privateCA, viaOwner), policy: preflight("mode: audit")}, "Fail/PointsElsewhere allow", "| its CA may see other DNS"},
		"a bound account":    {world{objects: at(`server: "https://acme.ssl.com/rsa", externalAccountBinding: {keyID: k}`, viaOwner), policy: preflight("")}, "Fail/PointsElsewhere allow", "external account binding"},
		"bound at ZeroSSL":   {world{objects: at(`server: "https://acme.zerossl.com/v2/DV90", externalAccountBinding: {keyID: k}`, viaOwner), policy: preflight("")}, "Fail/PointsElsewhere hold", ""},
		"a renewal":          {world{policy: preflight(""), status: renewing}, "Fail/PointsElsewhere allow", "preflight.holdRenewals"},
		"a name was added":   {world{policy: preflight(""), status: reissuing("RequestChanged")}, "Fail/PointsElsewhere hold", ""},
		"a renewal's solver": {world{objects: at(letsEncrypt, otherZone), policy: preflight(""), status: renewing}, "Fail/NoSolver allow", "topology.holdRenewals"},
	} {
		t.Run(what, func(t *testing.T) {
			expectResult(t, test.evaluate(t, engine.Engine{Role: policy.ControlPlane, Resolver: dns}, "").Preflight, test)
		})
	}
}

func TestAReportTellsWhatEnforceWouldDoFromWhatThePolicyDoes(t *testing.T) {
	for what, test := range map[string]struct {
		role policy.Role
		world
		would, does policy.Action
	}{
		"enforce":                   {policy.Member, world{}, policy.Reject, policy.Reject},
		"audit":                     {policy.Member, world{policy: `topology: {mode: audit}`}, policy.Reject, policy.Allow},
		"paused":                    {policy.Member, world{policy: `paused: true`}, policy.Allow, policy.Allow},
		"disabled, and diagnosed":   {policy.Member, world{policy: `topology: {mode: disabled}`, allChecks: true}, policy.Allow, policy.Allow},
		"not the role's, diagnosed": {policy.ControlPlane, world{allChecks: true}, policy.Allow, policy.Allow},
	} {
		got := test.evaluate(t, engine.Engine{Role: test.role}, policy.TopologyCheck)
		if got.Would != test.would || got.Does != test.does || got.Topology.Reason != finding.GatewayNotFound {
			t.Errorf("%s: would %s and does %s for %s, want %s and %s", what, got.Would, got.Does, got.Topology.Reason, test.would, test.does)
		}
	}
}

func TestAFailIsDeliberateIfItCouldIssue(t *testing.T) {
	for what, test := range map[string]struct {
		world
		want bool
	}{
		"the incident":                 {world{}, false},
		"a propagated owner with HTTP": {world{objects: []string{ownerGateway(fromKarmada, openHTTP)}}, true},
		"the control plane's issuer":   {world{policy: `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`}, true},
	} {
		if got := test.evaluate(t, engine.Engine{Role: policy.Member}, "").Topology; got.Verdict != finding.Fail || got.Deliberate != test.want {
			t.Errorf("%s: %s is deliberate: %t", what, got.Finding, got.Deliberate)
		}
	}
}

// The leader must not count such an issuance as a contradiction, whatever else lets the Fail through.
func TestAFailIsUnsureAtACAThatMayNotValidate(t *testing.T) {
	boundIssuer := []string{acmeIssuer("acme", bound, otherZone)}
	for what, test := range map[string]struct {
		world
		want bool
	}{
		"a bound account":           {world{objects: boundIssuer}, true},
		"exempt":                    {world{objects: boundIssuer, policy: `exemptions: [{namespaces: [shop]}]`}, true},
		"out of scope":              {world{objects: boundIssuer, policy: `topology: {shims: [ingress]}`}, true},
		"a fault of its Gateway":    {world{objects: []string{acmeIssuer("acme", bound, viaPublic)}}, false},
		"exempt, and Let's Encrypt": {world{objects: []string{acmeIssuer("acme", letsEncrypt, otherZone)}, policy: `exemptions: [{namespaces: [shop]}]`}, false},
	} {
		if got := test.evaluate(t, engine.Engine{Role: policy.Member}, "").Topology; got.Verdict != finding.Fail || got.CAUnsure != test.want {
			t.Errorf("%s: the CA is unsure of %s: %t", what, got.Finding, got.CAUnsure)
		}
	}
}
