package engine_test

import (
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/apitest"
)

const (
	toGateway  = `topology: {action: redirect, redirect: {gateway: {namespace: edge, name: local}}}`
	toIssuer   = `topology: {action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: local}}}`
	selfSigned = `ClusterIssuer {metadata: {name: local}, spec: {selfSigned: {}}}`

	issuedByOriginal = `Issuing certificate as Secret was previously issued by "ClusterIssuer.cert-manager.io/acme"`
	issuedByTarget   = `Issuing certificate as Secret was previously issued by "ClusterIssuer.cert-manager.io/local"`
)

var targets = []string{
	edgeGateway("local", "", openHTTP),
	acmeIssuer("local", letsEncrypt, `{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: local}]}}}`),
}

func withTargets(objects ...string) []string { return append(targets[:2:2], objects...) }

// shimUpdate is the update by which the shim puts its own issuer back on a redirected Certificate.
func shimUpdate(s *engine.Subject) {
	s.Stage, s.Old = attempt.CertificateUpdate, s.Certificate.DeepCopy()
	s.Old.Spec.IssuerRef.Name = "local"
}

func redirectedOrder(s *engine.Subject) {
	s.Stage, s.Certificate.Spec.IssuerRef.Name = attempt.OrderCreate, "local"
}

func ownChallenge(s *engine.Subject) {
	s.Stage, s.Challenge = attempt.ChallengeCreate, apitest.Decode[cmacme.Challenge](
		`spec: {dnsName: shop.example.com, solver: {http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}, {namespace: shop, name: gw}]}}}}`)
}

func TestARedirectGoesByTheStatusWhereSecretsCannotBeRead(t *testing.T) {
	by := func(status string) world {
		return world{objects: targets, policy: toGateway, hidden: noSecrets, status: status}
	}
	temporary := by(`{notAfter: "2099-01-01T00:00:00Z", conditions: [{type: Ready, status: "False", reason: IncorrectIssuer}, {type: Issuing, status: "True", reason: DoesNotExist}]}`)
	temporary.objects = withTargets(ownerGateway(fromKarmada + `, acme.cert-manager.io/http01-edit-in-place: "true"`))
	const redirected, held = "Fail/GatewayNotFound redirect", "Fail/GatewayNotFound hold"
	checkRows(t, map[string]row{
		"no status yet":             {by(""), held, "not redirected, since its status does not yet show whether Karmada delivers its Secret"},
		"no Secret":                 {by(noSecretYet), redirected, "Gateway edge/local"},
		"a temporary certificate":   {temporary, redirected, ""},
		"a renewal":                 {by(renewing), redirected, ""},
		"a name was added":          {by(reissuing("RequestChanged", "")), redirected, ""},
		"a Secret from elsewhere":   {by(delivered), held, "its Secret exists and was not issued here"},
		"another key in the Secret": {by(reissuing("SecretMismatch", "")), held, "it is issuing for SecretMismatch, so another writer may have its Secret"},
		"another issuer's":          {by(reissuing("IncorrectIssuer", issuedByOriginal)), held, ""},
		"another Certificate's":     {by(reissuing("IncorrectCertificate", "")), held, ""},
		"a Secret that can be read": {world{objects: withTargets(localSecret), policy: toGateway, status: reissuing("SecretMismatch", "")}, redirected, ""},
		"and is Karmada's":          {world{objects: withTargets(karmadaSecret), policy: toGateway}, held, "not redirected, since Karmada delivers its Secret"},
	})
}

func TestAnIssuerRedirectNeverReplacesAServingCertificate(t *testing.T) {
	by := func(status string, edit func(*engine.Subject), objects ...string) world {
		return world{objects: withTargets(objects...), policy: toIssuer, hidden: noSecrets, status: status, edit: edit}
	}
	order := func(s *engine.Subject) { s.Stage = attempt.OrderCreate }
	retrying := func(s *engine.Subject) {
		redirectedOrder(s)
		s.Certificate.Status.LastFailureTime = &metav1.Time{}
	}
	overwritten := reissuing("IncorrectIssuer", issuedByOriginal)
	const redirected, held = "Fail/GatewayNotFound redirect", "Fail/GatewayNotFound hold"
	checkRows(t, map[string]row{
		"it is serving":             {by(issued, nil), "Fail/GatewayNotFound allow", `it is redirected to ClusterIssuer "local" when it is next issued`},
		"it is renewing":            {by(renewing, nil), redirected, `ClusterIssuer "local"`},
		"its Order came first":      {by(renewing, order), held, `its Certificate is about to be redirected to ClusterIssuer "local"`},
		"a Secret was there before": {world{objects: withTargets(localSecret), policy: toIssuer}, "Fail/GatewayNotFound allow", "when it is next issued"},

		"a redirect stays":                       {by(issued, shimUpdate), redirected, ""},
		"while its target's Gateway is gone":     {by(issued, shimUpdate, edgeGateway("local", "")), redirected, ""},
		"when its Secret makes the Fail a Warn":  {by(issued, shimUpdate, ownerGateway("")), "Warn/OwnerFallback redirect", ""},
		"it goes once the solver attaches":       {by(issued, shimUpdate, edgeGateway("public", "", openHTTP)), "Pass/Attachable allow", ""},
		"or the owner takes the route over HTTP": {by(issued, shimUpdate, ownerGateway("", openHTTP)), "Warn/OwnerFallback allow", ""},
		"it comes back after it was undone":      {by(reissuing("IncorrectIssuer", issuedByTarget), nil), redirected, ""},

		"against another writer it stays":    {by(overwritten, shimUpdate), redirected, ""},
		"and its Order is held":              {by(overwritten, redirectedOrder), held, "another writer may have its Secret"},
		"with no Order to hold it is undone": {by(overwritten, shimUpdate, selfSigned), held, ""},
		"a retry is no other writer":         {by(overwritten, retrying), "Pass/Attachable allow", ""},
		"nor is a renewal":                   {by(renewing, redirectedOrder), "Pass/Attachable allow", ""},
	})
}

func TestAGatewayRedirectGoesOnForTheRenewalsOfALocalOwner(t *testing.T) {
	by := func(status, more string) world {
		return world{objects: withTargets(ownerGateway("")), policy: toGateway + more, hidden: noSecrets, status: status, edit: ownChallenge}
	}
	checkRows(t, map[string]row{
		"a renewal":       {by(renewing, ""), "Warn/OwnerFallback redirect", "Gateway edge/local"},
		"never issued":    {by(delivered, ""), "Warn/OwnerFallback allow", ""},
		"another writer":  {by(reissuing("SecretMismatch", ""), ""), "Warn/OwnerFallback allow", ""},
		"an exempt name":  {by(renewing, "\nexemptions: [{hostnames: [shop.example.com]}]"), "Warn/OwnerFallback allow", ""},
		"a paused policy": {by(renewing, "\npaused: true"), "Warn/OwnerFallback allow", ""},
	})
}

func TestTheStatusShowsASecretThatFilesLeaveOut(t *testing.T) {
	by := func(status string) world { return world{objects: targets, policy: toGateway, status: status} }
	const redirected, held = "Fail/GatewayNotFound redirect", "Fail/GatewayNotFound hold"
	httpsOnly := []string{ownerGateway(""), acmeIssuer("acme", letsEncrypt, viaOwner)}
	checkRows(t, map[string]row{
		"no status":                 {by(""), redirected, ""},
		"a renewal":                 {by(renewing), redirected, ""},
		"a Secret from elsewhere":   {by(delivered), held, "its Secret exists and was not issued here"},
		"another key in the Secret": {by(reissuing("SecretMismatch", "")), held, "another writer may have its Secret"},
		"Ready, with no dates":      {world{objects: httpsOnly, status: `{conditions: [{type: Ready, status: "True"}]}`}, "Warn/HTTPSOnly allow", ""},
	})
}
