package engine_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/dnstest"
)

const day = 24 * time.Hour

// A history is what has happened to a Certificate and its request so far.
type history struct {
	// left is what its certificate of 90 days has left. With zero it has none.
	left     time.Duration
	notReady bool
	heldFor  finding.Reason
	// failingFor and wokenAgo are zero if that has not happened.
	failingFor, wokenAgo time.Duration
	clearedFor           finding.Reason
}

func (h history) apply(s *engine.Subject) {
	now, cert := time.Now(), s.Certificate
	s.Stage, s.Request = certmanager.OrderCreate, &cmapi.CertificateRequest{}
	if h.left != 0 {
		cert.Status.NotBefore, cert.Status.NotAfter = new(metav1.NewTime(now.Add(h.left-90*day))), new(metav1.NewTime(now.Add(h.left)))
		cert.Status.Conditions = []cmapi.CertificateCondition{{Type: "Ready", Status: "True"}}
	}
	if h.notReady {
		cert.Status.Conditions[0].Status = "False"
	}
	if h.heldFor != "" {
		s.Request.Status.Conditions = []cmapi.CertificateRequestCondition{{Type: "Ready", Reason: "Pending", Message: stored.HoldDenial(h.heldFor, "web")}}
	}
	var hold stored.Hold
	if h.failingFor != 0 {
		hold.LookupsFailingSince = now.Add(-h.failingFor)
	}
	if h.clearedFor != "" {
		// Only the leader ends the wait, so that it can bound the retries.
		hold.Cleared, hold.Reason, hold.RetryAt = 1, h.clearedFor, now.Add(-time.Hour)
	}
	s.Request.Annotations = hold.Annotations()
	if h.wokenAgo != 0 {
		metav1.SetMetaDataAnnotation(&cert.ObjectMeta, stored.WakeKey, now.Add(-h.wokenAgo).Format(time.RFC3339Nano))
	}
}

func TestWhenThePreflightHoldsAnOrder(t *testing.T) {
	const (
		outage       = "* * SERVFAIL"
		elsewhere    = "shop.example.com. A 198.51.100.7"
		holdRenewals = "preflight: {holdRenewals: true}"
	)
	gone := finding.NoSuchName
	for what, test := range map[string]struct {
		history
		zone, faults, policy, issuer string
		want, says                   string
	}{
		"a new Order, in an outage": {faults: outage, want: "Unknown/LookupFailed allow"},
		"a held one": {history: history{heldFor: gone}, faults: outage, want: "Fail/NoSuchName hold",
			says: "that was the last answer from DNS, and it counts for up to 6 hours without another: the A lookup of shop.example.com failed"},
		"after 5 hours":          {history: history{heldFor: gone, failingFor: 5 * time.Hour}, faults: outage, want: "Fail/NoSuchName hold"},
		"after 6 hours":          {history: history{heldFor: gone, failingFor: 6 * time.Hour}, faults: outage, want: "Unknown/LookupFailed allow"},
		"just woken":             {history: history{heldFor: gone, wokenAgo: time.Second}, faults: outage, want: "Unknown/LookupFailed allow"},
		"woken long ago":         {history: history{heldFor: gone, wokenAgo: time.Hour}, faults: outage, want: "Fail/NoSuchName hold"},
		"woken, and still wrong": {history: history{heldFor: gone, wokenAgo: time.Second}, want: "Fail/NoSuchName hold"},
		"held for its topology":  {history: history{heldFor: finding.GatewayNotFound}, faults: outage, want: "Unknown/LookupFailed allow"},
		"exempt since":           {history: history{heldFor: gone}, faults: outage, policy: "exemptions: [{hostnames: [shop.example.com]}]", want: "Fail/NoSuchName allow"},
		"an answer":              {history: history{heldFor: gone}, zone: "shop.example.com. A 192.0.2.10", want: "Pass/AtEdge allow"},
		"a Warn hides the failed lookup": {history: history{heldFor: finding.CAAForbids}, zone: elsewhere + "\nshop.example.com. A 192.0.2.10",
			faults: "* CAA SERVFAIL", want: "Fail/CAAForbids hold"},

		"16 days left":               {history: history{left: 16 * day}, want: "Fail/NoSuchName hold"},
		"14 days left":               {history: history{left: 14 * day}, want: "Fail/NoSuchName allow", says: "in the last sixth of its life"},
		"expired":                    {history: history{left: -day, notReady: true}, want: "Fail/NoSuchName allow"},
		"14 days, and a new key":     {history: history{left: 14 * day, notReady: true}, zone: elsewhere, want: "Fail/PointsElsewhere allow"},
		"14 days, and holdRenewals":  {history: history{left: 14 * day}, zone: elsewhere, policy: holdRenewals, want: "Fail/PointsElsewhere allow"},
		"14 days, held in an outage": {history: history{left: 14 * day, heldFor: gone}, faults: outage, want: "Fail/NoSuchName allow"},

		"a reissue within 30 days": {history: history{left: 61 * day, notReady: true}, want: "Fail/NoSuchName allow", says: "Let's Encrypt may reuse the authorizations"},
		"after 30 days":            {history: history{left: 59 * day, notReady: true}, want: "Fail/NoSuchName hold"},
		"with holdRenewals":        {history: history{left: 61 * day}, policy: holdRenewals, want: "Fail/NoSuchName hold"},
		"at another CA":            {history: history{left: 61 * day}, issuer: `server: "https://acme.zerossl.com/v2/DV90"`, want: "Fail/NoSuchName hold"},
		"CAA is checked again": {history: history{left: 61 * day}, zone: "shop.example.com. A 192.0.2.10\nshop.example.com. CAA 0 issue \";\"",
			want: "Fail/CAAForbids hold"},

		"cleared": {history: history{left: 30 * day, clearedFor: finding.PointsElsewhere}, zone: elsewhere,
			want: "Fail/PointsElsewhere hold", says: "its last Order got stuck, and it is tried again in turn from"},
		"cleared in the last sixth": {history: history{left: day, clearedFor: gone}, want: "Fail/NoSuchName hold"},
		"cleared in an outage":      {history: history{left: day, clearedFor: gone}, faults: outage, want: "Fail/NoSuchName hold"},
		"cleared, then exempt":      {history: history{left: day, clearedFor: gone}, policy: "exemptions: [{namespaces: [shop]}]", want: "Fail/NoSuchName allow"},
		"cleared, then paused":      {history: history{left: day, clearedFor: gone}, policy: "paused: true", want: "Fail/NoSuchName allow"},
	} {
		t.Run(what, func(t *testing.T) {
			server, err := dnstest.Start(test.zone)
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			if err := server.SetFaults(test.faults); err != nil {
				t.Fatal(err)
			}
			dns := resolver.New(resolver.Options{})
			defer dns.Close()
			w := world{
				objects: []string{ownerGateway(""), acmeIssuer("acme", cmp.Or(test.issuer, letsEncrypt), viaOwner)}, edit: test.apply,
				policy: fmt.Sprintf("preflight: {resolvers: [%q], edge: {addresses: [192.0.2.10]}, holdRenewals: %t}\n", server.Addr(), test.policy == holdRenewals) +
					strings.TrimPrefix(test.policy, holdRenewals),
			}
			expectResult(t, w.evaluate(t, engine.Engine{Role: policy.ControlPlane, Resolver: dns}, "").Preflight, row{want: test.want, says: test.says})
		})
	}
}

func TestTheLastSixthLiftsATopologyFailUnlessItIsADuplicates(t *testing.T) {
	const reserved = `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`
	local, late := ownerGateway(""), history{left: day}.apply
	checkRows(t, map[string]row{
		"holdRenewals":       {world{objects: []string{local}, edit: late, policy: `topology: {holdRenewals: true, ownerFallback: false}`}, "Fail/GatewayNotFound allow", "last sixth"},
		"a reserved issuer":  {world{objects: []string{local}, edit: late, policy: reserved}, "Fail/IssuedByControlPlane allow", "last sixth"},
		"a propagated owner": {world{edit: late}, "Fail/GatewayNotFound reject", ""},
		"a copied Secret":    {world{objects: []string{local, karmadaSecret}, edit: late, policy: reserved}, "Fail/IssuedByControlPlane reject", ""},
		"a redirect":         {world{objects: []string{local, edgeGateway("local", "", openHTTP)}, policy: toGateway, edit: func(s *engine.Subject) { late(s); s.Stage = certmanager.Stored }}, "Warn/OwnerFallback redirect", ""},
	})
}

func TestTheAnnotationSaysWhyAFailIsNotHeld(t *testing.T) {
	r := engine.CheckResult{Decision: engine.Allowed(finding.Whole(finding.NoSuchName.Because("gone"))).Allowing("why"), Mode: policy.Enforce, Unsure: true}
	if got, want := r.Annotations().Detail, `{"message":"gone (its Order is tried first, since why)","names":[]}`; got != want {
		t.Errorf("got %s", got)
	}
}
