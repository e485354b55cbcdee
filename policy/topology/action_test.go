package topology_test

import (
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

const (
	toGateway = `topology: {action: redirect, scope: all, redirect: {gateway: {namespace: edge, name: local}}}`
	toIssuer  = `topology: {action: redirect, scope: all, redirect: {issuer: {kind: ClusterIssuer, name: local}}}`
)

func TestActions(t *testing.T) {
	const (
		declared  = `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`
		temporary = `acme.cert-manager.io/http01-edit-in-place: "true"`
		excuseAPI = "\nexemptions: [{hostnames: [api.example.com]}]"
	)
	sibling := https("api.example.com", "api")
	apiHTTP := `{name: http, protocol: HTTP, port: 80, hostname: api.example.com}`
	local := gateway("edge", "local", openHTTP)
	selfSigned := clusterIssuer("local", `{selfSigned: {}}`)
	with := func(objects ...client.Object) []client.Object { return objects }

	for what, test := range map[string]struct {
		scene
		want policy.Action
	}{
		"doomed siblings":                       {scene{ownerListeners: []string{sibling, https("*.example.com", "wild")}}, policy.Reject},
		"an exempt sibling":                     {scene{ownerListeners: []string{sibling}, policy: excuseAPI}, policy.Hold},
		"an exempt sibling, declared issuer":    {scene{ownerListeners: []string{sibling}, policy: declared + excuseAPI}, policy.Hold},
		"a sibling that its owner solves":       {scene{ownerListeners: []string{sibling, apiHTTP}}, policy.Hold},
		"that sibling before 1.20":              {scene{ownerListeners: []string{sibling, apiHTTP}, edit: before120}, policy.Reject},
		"that sibling under a propagated owner": {scene{ownerListeners: []string{sibling, apiHTTP}, ownerAnnotations: propagated}, policy.Reject},
		"another solver has its Gateway":        {scene{solvers: viaPublic + ", " + via(`{namespace: edge, name: local}`), others: with(local)}, policy.Hold},
		"every solver lacks its Gateway":        {scene{solvers: viaPublic + ", " + via(`{namespace: edge, name: local}`)}, policy.Reject},
		"the policy asks for a hold":            {scene{policy: `topology: {action: hold}`}, policy.Hold},
		"a temporary certificate":               {scene{ownerAnnotations: temporary, policy: `topology: {ownerFallback: false}`}, policy.Hold},
		"one under a propagated owner":          {scene{ownerAnnotations: temporary + ", " + propagated}, policy.Reject},
		"nothing to hold":                       {scene{issuer: `{selfSigned: {}}`, ownerAnnotations: temporary, policy: `topology: {action: hold, controlPlaneIssuers: [ClusterIssuer/acme]}`}, policy.Allow},
		"out of scope":                          {scene{edit: byHand}, policy.Allow},
		"in scope":                              {scene{edit: byHand, policy: `topology: {scope: all}`}, policy.Hold},
		"a dump without managers":               {scene{edit: func(c *cmapi.Certificate) { c.ManagedFields = nil }}, policy.Reject},
		"its only name is exempt":               {scene{name: "api.example.com", policy: declared + excuseAPI}, policy.Allow},
		"one of its names is exempt":            {scene{edit: names("api.example.com", "shop.example.com"), policy: excuseAPI}, policy.Reject},

		"redirect to a Gateway that refuses":   {scene{policy: toGateway, others: with(gateway("edge", "local", closedHTTP))}, policy.Hold},
		"redirect to a Gateway that may serve": {scene{policy: toGateway, others: with(gateway("edge", "local", closedHTTP, openHTTPS))}, policy.Hold},
		"redirect past a refusal":              {scene{policy: toGateway, others: append(public(closedHTTP), local)}, policy.Redirect},
		"redirect a wildcard":                  {scene{policy: toGateway, name: "*.example.com", others: with(local)}, policy.Hold},
		"redirect over a propagated Secret":    {scene{policy: toGateway, others: with(local, secret(propagated))}, policy.Hold},
		"redirect with no target":              {scene{policy: `topology: {action: redirect}`}, policy.Hold},
		"redirect to a self-signed issuer":     {scene{policy: toIssuer, others: with(selfSigned)}, policy.Hold},
		"redirect to a missing issuer":         {scene{policy: toIssuer}, policy.Hold},
		"redirect to a doomed issuer":          {scene{policy: toIssuer, others: with(clusterIssuer("local", acme(viaPublic)))}, policy.Hold},
		"redirect another's issuer":            {scene{policy: toIssuer, others: with(local, clusterIssuer("local", acme(via(`{namespace: edge, name: local}`)))), edit: byHand}, policy.Redirect},
		"redirect another's Challenge":         {scene{policy: toGateway, others: with(local), edit: byHand}, policy.Redirect},
		"redirect the control plane's issuer":  {scene{policy: `topology: {action: redirect, controlPlaneIssuers: [ClusterIssuer/acme], redirect: {issuer: {kind: ClusterIssuer, name: local}}}`, others: with(selfSigned)}, policy.Hold},
	} {
		t.Run(what, func(t *testing.T) {
			if got := test.decide(t); got.Action != test.want || got.Verdict != finding.Fail {
				t.Errorf("got %s for %s, want %s for a Fail", got.Action, got.Finding, test.want)
			}
		})
	}
}

func TestTheCauseIsANameThatIsNotExempt(t *testing.T) {
	got := scene{edit: names("*.example.com", "shop.example.org"), policy: `exemptions: [{hostnames: ["*.example.com"]}]`}.decide(t)
	if got.Reason != finding.WildcardNeedsDNS01 || got.Cause.Reason != finding.GatewayNotFound {
		t.Errorf("verdict %s, cause %s", got.Finding, got.Cause)
	}
}

func TestWithoutThePermissionToReadSecrets(t *testing.T) {
	forbidden := apierrors.NewForbidden(schema.GroupResource{Resource: "secrets"}, "", nil)
	for want, s := range map[policy.Action]scene{
		policy.Allow:    {others: append(public(openHTTP), secret(propagated))},
		policy.Redirect: {policy: toGateway, others: []client.Object{gateway("edge", "local", openHTTP)}},
	} {
		cert, store, p := s.build(t)
		if got := evaluate(t, engine.Subject{Certificate: cert}, apitest.ViewWithoutSecrets(store, forbidden), p); got.Action != want || got.Reason == finding.NotSynced {
			t.Errorf("got %s for %s, want %s", got.Action, got.Finding, want)
		}
	}
}
