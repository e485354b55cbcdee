package leader

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

// An issuance stands in for cert-manager getting the Certificate's first revision.
type issuance struct {
	// parent is the Gateway that the Challenge names.
	parent    string
	presented bool
	// meanwhile runs between the Challenge and the revision. It may be nil.
	meanwhile func(*rig)
}

func (i issuance) run(l *rig) {
	challenge := apitest.Decode[cmacme.Challenge](`
metadata: %s
spec: {dnsName: shop.example.com, issuerRef: %s, solver: {http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: %s}]}}}}
status: {state: pending, presented: %t}`, meta("web-1-1-1", cluster.Order, "web-1-1"), acme, i.parent, i.presented)
	l.create(request("waiting"))
	l.create(order())
	l.create(challenge)
	apitest.Pass(time.Second)
	l.edit(challenge, `{"status": {"state": "valid"}}`)
	apitest.Pass(time.Second)
	if i.meanwhile != nil {
		i.meanwhile(l)
	}
	l.setStatus(issued)
	apitest.Pass(time.Minute)
}

func (l *rig) expectContradicted(want int) {
	l.t.Helper()
	if events := l.eventsFor("VerdictContradicted"); len(events) != want || l.totals().Contradicted != want {
		l.t.Fatalf("%d counted, with Events %+v; want %d", l.totals().Contradicted, events, want)
	}
}

func TestWhichIssuancesContradictATopologyFail(t *testing.T) {
	solved := issuance{parent: "public", presented: true}
	for what, test := range map[string]struct {
		policy string
		issuance
		want int
	}{
		"a hidden solver":          {"", solved, 1},
		"one that is exempt":       {enforce + "\nexemptions: [{namespaces: [shop]}]", solved, 1},
		"an earlier authorization": {"", issuance{parent: "public"}, 0},
		"a redirected Challenge":   {toGateway, issuance{parent: "other", presented: true}, 0},
		"a deliberate Fail":        {"topology: {controlPlaneIssuers: [ClusterIssuer/acme]}", solved, 0},
		"a Fail that has ended":    {"", issuance{"public", true, func(l *rig) { l.create(solverGateway()) }}, 0},
	} {
		t.Run(what, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := member(t, test.policy, certificate(acme, unissued), otherGateway())
				test.run(l)
				l.expectContradicted(test.want)
			})
		})
	}
}

func TestALateWatchMakesNoContradiction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, "", certificate(acme, unissued))
		issuance{"public", true, func(l *rig) {
			time.AfterFunc(2*time.Second, func() { l.create(solverGateway()) })
		}}.run(l)
		l.expectContradicted(0)
	})
}

func TestAContradictionOutlastsItsLeaderButNotItsFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first := member(t, "", certificate(acme, unissued))
		issuance{parent: "public", presented: true}.run(first)
		first.expectContradicted(1)
		const want = "revision 1 was issued after a Challenge for shop.example.com was solved here, although the topology verdict was and is " +
			"Fail; enforcing would block it wrongly, so describe in the policy what certfence cannot see, or exempt it: GatewayNotFound: "
		if note := first.eventsFor("VerdictContradicted")[0].Note; !strings.HasPrefix(note, want) {
			t.Errorf("got  %s\nwant %s...", note, want)
		}

		next := lead(t, first.Server, policy.Member, "")
		apitest.Pass(time.Second)
		if got := next.totals().Contradicted; got != 1 {
			t.Errorf("the next leader counts %d", got)
		}
		next.setPolicy("topology: {externallySolvedIssuers: [ClusterIssuer/acme]}")
		apitest.Pass(time.Second)
		next.expectContradicted(0)
	})
}

func TestWhichIssuancesContradictAPreflightFail(t *testing.T) {
	const cachedLong = "shop.example.com. 300 A 198.51.100.1"
	for what, test := range map[string]struct {
		directory, zoneAfter string
		want                 int
	}{
		"a proxy that the policy leaves out":  {"https://acme-v02.api.letsencrypt.org/directory", cachedLong, 1},
		"a fixed record that is still cached": {"https://acme-v02.api.letsencrypt.org/directory", atEdge, 0},
		"a CA that may see other DNS":         {"https://ca.example.net/directory", cachedLong, 0},
	} {
		t.Run(what, func(t *testing.T) {
			dns := startDNS(t, cachedLong)
			synctest.Test(t, func(t *testing.T) {
				l := controlPlane(t, dns, certificate(acme, unissued))
				l.edit(issuers()[0], `{"spec": {"acme": {"server": %q}}}`, test.directory)
				issuance{"public", true, func(*rig) { must(t, dns.SetZone(test.zoneAfter)) }}.run(l)
				l.expectContradicted(test.want)
			})
		})
	}
}
