package engine_test

import (
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/apitest"
)

const (
	toGateway  = `topology: {action: redirect, redirect: {gateway: {namespace: edge, name: local}}}`
	toIssuer   = `topology: {action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: local}}}`
	selfSigned = `ClusterIssuer {metadata: {name: local}, spec: {selfSigned: {}}}`
)

var targets = []string{
	edgeGateway("local", "", openHTTP),
	acmeIssuer("local", letsEncrypt, `{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: local}]}}}`),
}

func withTargets(objects ...string) []string { return append(targets[:2:2], objects...) }

func redirectedOrder(s *engine.Subject) {
	s.Stage, s.Certificate.Spec.IssuerRef.Name = certmanager.OrderCreate, "local"
}

func ownChallenge(s *engine.Subject) {
	s.Stage, s.Challenge = certmanager.ChallengeCreate, apitest.Decode[cmacme.Challenge](
		`spec: {dnsName: shop.example.com, solver: {http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}, {namespace: shop, name: gw}]}}}}`)
}

func TestARedirectDoesNotDependOnTheStatus(t *testing.T) {
	for _, redirect := range []string{toGateway, toIssuer} {
		by := func(status string) world {
			return world{objects: targets, policy: redirect, hidden: noSecrets, status: status}
		}
		const redirected = "Fail/GatewayNotFound redirect"
		checkRows(t, map[string]row{
			"none yet":               {by(""), redirected, "local"},
			"no Secret":              {by(noSecretYet), redirected, ""},
			"serving":                {by(issued), redirected, ""},
			"a renewal":              {by(renewing), redirected, ""},
			"restored from a backup": {by(delivered), redirected, ""},
			"a new key algorithm":    {by(reissuing("SecretMismatch")), redirected, ""},
			"another issuer's":       {by(reissuing("IncorrectIssuer")), redirected, ""},
		})
	}
}

func TestARedirectLeavesACopyAlone(t *testing.T) {
	const (
		marked = `Secret {metadata: {namespace: shop, name: web, labels: {generate.kyverno.io/policy-name: p}`
		taken  = `, managedFields: [{manager: cert-manager-certificates-issuing, fieldsV1: {"f:data": {"f:tls.crt": {}}}}]`
	)
	for _, redirect := range []string{toGateway, toIssuer} {
		with := func(objects ...string) world { return world{objects: withTargets(objects...), policy: redirect} }
		checkRows(t, map[string]row{
			"a local Secret":       {with(localSecret), "Fail/GatewayNotFound redirect", ""},
			"Karmada's":            {with(karmadaSecret), "Fail/GatewayNotFound hold", "not redirected, since its Secret is marked as a copy by Karmada"},
			"a mark alone":         {with(marked + `}}`), "Fail/GatewayNotFound hold", "marked as a copy by Kyverno"},
			"under a local owner":  {with(marked+`}}`, ownerGateway("")), "Warn/SecretPropagated allow", "if its managed fields show that Kyverno writes tls.crt"},
			"a mark that was left": {with(marked + taken + `}}`), "Fail/GatewayNotFound redirect", ""},
		})
	}
}

func TestAnIssuerRedirectNeedsTwoACMEIssuersThatAreReady(t *testing.T) {
	with := func(objects ...string) world { return world{objects: withTargets(objects...), policy: toIssuer} }
	unready := func(issuer string) string {
		return strings.TrimSuffix(issuer, "}") + `, status: {conditions: [{type: Ready, status: "False"}]}}`
	}
	const held = "Fail/GatewayNotFound hold"
	checkRows(t, map[string]row{
		"at its Order":           {world{objects: targets, policy: toIssuer, stage: certmanager.OrderCreate}, "Fail/GatewayNotFound redirect", `ClusterIssuer "local"`},
		"once it is rewritten":   {world{objects: targets, policy: toIssuer, edit: redirectedOrder}, "Pass/Attachable allow", ""},
		"no target":              {world{policy: toIssuer}, held, `the target, ClusterIssuer "local", gives IssuerNotFound`},
		"a self-signed target":   {with(selfSigned), held, `the target, ClusterIssuer "local", is not an ACME issuer`},
		"a target that is down":  {with(unready(targets[1])), held, `the target, ClusterIssuer "local", is not Ready`},
		"its own issuer is down": {with(unready(acmeIssuer("acme", letsEncrypt, viaPublic))), held, `ClusterIssuer "acme" is not Ready, and cert-manager makes no Order`},
	})
}

func TestARedirectLastsWhileNoHTTPListenerAcceptsTheRoute(t *testing.T) {
	const pending = `conditions: [{type: Accepted, status: Unknown, reason: Pending}]`
	for redirect, edit := range map[string]func(*engine.Subject){toGateway: ownChallenge, toIssuer: nil} {
		by := func(more string, objects ...string) world {
			objects = append([]string{ownerGateway("")}, objects...)
			return world{objects: withTargets(objects...), policy: redirect + more, hidden: noSecrets, status: renewing, edit: edit}
		}
		checkRows(t, map[string]row{
			"HTTPS might serve it":     {by(""), "Warn/OwnerFallback redirect", "local"},
			"the owner takes HTTP":     {by("", ownerGateway("", openHTTP)), "Warn/OwnerFallback allow", ""},
			"the solver attaches":      {by("", edgeGateway("public", "", openHTTP)), "Pass/Attachable allow", ""},
			"its Gateway is not ready": {by("", edgeGateway("public", pending, openHTTP)), "Warn/GatewayNotReady allow", ""},
			"the target is broken":     {by("", edgeGateway("local", "")), "Warn/OwnerFallback allow", ""},
			"an exempt name":           {by("\nexemptions: [{hostnames: [shop.example.com]}]"), "Warn/OwnerFallback allow", ""},
			"a paused policy":          {by("\npaused: true"), "Warn/OwnerFallback allow", ""},
		})
	}
}

func TestTheStatusShowsASecretThatFilesLeaveOut(t *testing.T) {
	httpsOnly := []string{ownerGateway(""), acmeIssuer("acme", letsEncrypt, viaOwner)}
	checkRows(t, map[string]row{
		"Ready, with no dates": {world{objects: httpsOnly, status: `{conditions: [{type: Ready, status: "True"}]}`}, "Warn/HTTPSOnly allow", ""},
	})
}
