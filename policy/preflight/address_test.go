package preflight

import (
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestFaultsOfTheName(t *testing.T) {
	run(t, map[string]scenario{
		"no such name": {
			dns: answers{app: nxdomain}, want: finding.NoSuchName,
			message: "app.example.com does not exist in DNS, so the CA cannot reach it; " +
				"add this record: app.example.com A 192.0.2.10",
		},
		"no address": {
			edge: &policy.Edge{}, want: finding.NoAddress,
			message: "app.example.com has no A or AAAA record, so the CA cannot reach it; " +
				"ask the platform's operator where app.example.com should point",
		},
		"dangling alias": {
			edge: &byHostname, dns: answers{app: via(nxdomain, "lb.example.org", "gone.example.org")}, want: finding.DanglingCNAME,
			message: "app.example.com is an alias of lb.example.org, then gone.example.org, which does not exist, so the CA cannot reach it; " +
				"replace the CNAME record of app.example.com with this record: app.example.com CNAME edge.example.net",
		},
		"the edge's own hostname is gone": {
			edge: &byHostname, dns: answers{app: via(nxdomain, "edge.example.net")}, want: finding.DanglingCNAME,
			message: "app.example.com is an alias of edge.example.net, which does not exist, so the CA cannot reach it; " +
				"the platform's operator must publish a public address for edge.example.net",
			who: finding.Platform,
		},
		"loop": {
			dns: answers{app: via(Answer{Status: Looped}, "b.example.com", app)}, want: finding.CNAMELoop,
			message: "the aliases of app.example.com form a loop (app.example.com, then b.example.com, then app.example.com), " +
				"so the CA cannot look it up; replace the CNAME record of app.example.com with this record: app.example.com A 192.0.2.10",
		},
		"bad signatures": {
			dns: answers{app: bogus}, want: finding.DNSSECBogus,
			message: "the A lookup of app.example.com succeeds only with DNSSEC validation off, and the CA validates; " +
				"sign the zone again, or correct its DS record at the registrar",
		},
		"resolver failure": {
			dns: answers{app: servfail}, want: finding.LookupFailed,
			message: "the A lookup of app.example.com failed at resolver one (SERVFAIL), which proves nothing; " +
				"if it lasts, check the resolver and the zone's name servers",
		},
		"unanswered": {
			dns: answers{app: pending}, want: finding.Pending,
			message: "DNS has not yet answered for app.example.com; the lookup goes on in the background",
		},
		"alias to a name without addresses": {dns: answers{app: via(at(), "lb.example.org")}, want: finding.NoAddress},
		"one family denies the name":        {dns: answers{app + " AAAA": nxdomain}, want: finding.NoAddress},
		"DNS-01 needs no record":            {name: Name{Value: app, Method: DNS01}, dns: answers{app: nxdomain}, want: finding.NotForbidden},
	})
}

func TestOneFamilyIsEnough(t *testing.T) {
	run(t, map[string]scenario{
		"ours beside a failure":      {dns: answers{app + " A": at(ours), app + " AAAA": servfail}, want: finding.AtEdge},
		"ours beside bad signatures": {dns: answers{app + " A": bogus, app + " AAAA": at(ours6)}, want: finding.AtEdge},
		"ours beside a denial":       {dns: answers{app + " A": at(ours), app + " AAAA": nxdomain}, want: finding.AtEdge},
		"ours beside no answer yet":  {dns: answers{app + " A": at(ours), app + " AAAA": pending}, want: finding.Pending},
		"foreign beside a failure":   {dns: answers{app + " A": at(foreign), app + " AAAA": servfail}, want: finding.LookupFailed},
		"reserved beside a failure":  {dns: answers{app + " A": at("10.0.0.5"), app + " AAAA": servfail}, want: finding.LookupFailed},
		"a denial beside a failure":  {dns: answers{app + " A": servfail, app + " AAAA": nxdomain}, want: finding.LookupFailed},
		"bogus beside a failure":     {dns: answers{app + " A": servfail, app + " AAAA": bogus}, want: finding.LookupFailed},
		"bogus beside nothing":       {dns: answers{app + " A": bogus}, want: finding.DNSSECBogus},
	})
}

func TestAddresses(t *testing.T) {
	run(t, map[string]scenario{
		"at the edge": {
			dns: answers{app + " A": at(ours), app + " AAAA": at(ours6)}, want: finding.AtEdge,
			message: "app.example.com resolves to 192.0.2.10 and 2001:db8:e::10, which are at the edge",
		},
		"elsewhere": {
			dns: answers{app + " A": at(foreign)}, want: finding.PointsElsewhere,
			message: "app.example.com resolves to 198.51.100.7, which is not on this platform; " +
				"replace its A record with this record: app.example.com A 192.0.2.10",
		},
		"many addresses behind an alias": {
			dns:  answers{app + " A": via(at("198.51.100.6", "198.51.100.5", "198.51.100.4", "198.51.100.3", "198.51.100.2", "198.51.100.1"), "old.example.org")},
			want: finding.PointsElsewhere,
			message: "app.example.com is an alias of old.example.org, which resolves to 198.51.100.1, 198.51.100.2, 198.51.100.3, 198.51.100.4 and 2 more, " +
				"which are not on this platform; replace the CNAME record of app.example.com with this record: app.example.com A 192.0.2.10",
		},
		"stale AAAA": {
			dns: answers{app + " A": at(ours), app + " AAAA": at(foreign6)}, want: finding.PartlyElsewhere,
			message: "app.example.com resolves to 192.0.2.10, which is on this platform, but also to 2001:db8:f::7; " +
				"the CA may pick either and tries IPv6 first; remove the other AAAA record of app.example.com",
		},
		"a proxy and a stray": {
			dns: answers{app + " A": at(proxy, foreign)}, want: finding.BehindProxy,
			message: "app.example.com resolves to 203.0.113.9, which is at a proxy; " +
				"make sure that it forwards /.well-known/acme-challenge/ to this platform, and remove the A record for 198.51.100.7",
		},
		"private, though ours": {
			edge: &policy.Edge{Addresses: policy.Ranges{"10.0.0.5"}}, dns: answers{app + " A": at("10.0.0.5")}, want: finding.ReservedAddress,
			message: "app.example.com resolves to 10.0.0.5, which is private or reserved, and a public CA dials no such address; " +
				"ask the platform's operator where app.example.com should point",
		},
		"private, with a private CA": {
			directory: privateCA, edge: &policy.Edge{Addresses: policy.Ranges{"10.0.0.5"}},
			dns: answers{app + " A": at("10.0.0.5")}, want: finding.AtEdge,
		},
		"reserved addresses are discarded": {dns: answers{app + " A": at(ours, "100.64.0.1"), app + " AAAA": at("64:ff9b::c000:20a")}, want: finding.AtEdge},
		"a mapped address is reserved":     {dns: answers{app + " AAAA": at("::ffff:" + ours)}, want: finding.ReservedAddress},
		"reserved and foreign":             {dns: answers{app + " A": at("127.0.0.1", foreign)}, want: finding.PointsElsewhere},
		"ours and a proxy's":               {dns: answers{app + " A": at(ours, proxy)}, want: finding.PartlyElsewhere},
	})
}

func TestEdgeHostnames(t *testing.T) {
	const edge = "edge.example.net"
	scenarios := map[string]scenario{
		"an alias needs no lookup of the edge": {dns: answers{app + " A": via(at(foreign), edge, "lb.example.org"), edge: pending}, want: finding.AtEdge},
		"a flattened alias":                    {dns: answers{app + " A": at(ours), edge + " A": at(ours), edge + " AAAA": servfail}, want: finding.AtEdge},
		"the same rotating load balancer": {
			dns: answers{app + " A": via(at(foreign), "lb.example.org"), edge + " A": via(at(ours), "lb.example.org")}, want: finding.AtEdge,
		},
		"elsewhere":                    {dns: answers{app + " A": at(foreign), edge + " A": at(ours)}, want: finding.PointsElsewhere},
		"the edge is unanswered":       {dns: answers{app + " A": at(foreign), edge: pending}, want: finding.Pending},
		"the edge fails":               {dns: answers{app + " A": at(foreign), edge: servfail}, want: finding.LookupFailed},
		"the edge half fails":          {dns: answers{app + " A": at(foreign), edge + " A": servfail, edge + " AAAA": at(ours6)}, want: finding.LookupFailed},
		"the edge is bogus":            {dns: answers{app + " A": at(foreign), edge: bogus}, want: finding.EdgeUnknown},
		"the edge is seen from inside": {dns: answers{app + " A": at(foreign), edge + " A": at("10.0.0.5")}, want: finding.EdgeUnknown},
		"the edge does not exist": {
			dns: answers{app + " A": at(foreign), edge: nxdomain}, want: finding.EdgeUnknown,
			message: "app.example.com cannot be compared with the edge, whose hostname edge.example.net does not resolve to an address that the CA can use; " +
				"the operator should correct that name or preflight.edge.hostnames",
		},
	}
	for title, s := range scenarios {
		s.edge = &byHostname
		scenarios[title] = s
	}
	run(t, scenarios)
}

func TestWellKnownCDNs(t *testing.T) {
	run(t, map[string]scenario{
		"by address": {
			dns: answers{app + " A": at("104.21.0.1")}, want: finding.BehindProxy, remedy: "none",
			message: "app.example.com resolves to 104.21.0.1, which is at Cloudflare; " +
				"make sure that it forwards /.well-known/acme-challenge/ to this platform",
		},
		"by alias":             {dns: answers{app + " A": via(at(foreign), "d1.cloudfront.net")}, want: finding.BehindProxy},
		"an alias that's gone": {dns: answers{app: via(nxdomain, "d1.cloudfront.net")}, want: finding.DanglingCNAME},
		"a look-alike":         {dns: answers{app + " A": via(at(foreign), "notcloudfront.net")}, want: finding.PointsElsewhere},
		"that is the edge": {
			edge: &policy.Edge{Addresses: policy.Ranges{"104.21.0.1"}}, dns: answers{app + " A": at("104.21.0.1")}, want: finding.AtEdge,
		},
	})
}

func TestEachGatewayHasItsOwnName(t *testing.T) {
	const own, other = "shop.proxy.example.net", "blog.proxy.example.net"
	const toOwn = app + " CNAME " + own
	suffix := &policy.Edge{Hostnames: []string{"*.Proxy.example.net."}}
	both := &policy.Edge{Addresses: policy.Ranges{ours}, Hostnames: suffix.Hostnames}
	name := Name{Value: app, Method: HTTP01, OwnHostnames: []string{own}}
	run(t, map[string]scenario{
		"an alias of it":      {name: name, edge: suffix, dns: answers{app + " A": via(at(ours), own)}, want: finding.AtEdge},
		"a flattened alias":   {name: name, edge: suffix, dns: answers{app + " A": at(ours), own + " A": at(ours)}, want: finding.AtEdge},
		"an alias of another": {name: name, edge: suffix, dns: answers{app + " A": via(at(ours), other)}, want: finding.AtEdge},
		"elsewhere": {
			name: name, edge: suffix, dns: answers{app + " A": at(foreign), own + " A": at(ours)},
			want: finding.PointsElsewhere, who: finding.Tenant, remedy: toOwn,
		},
		"elsewhere, before it is published": {
			name: name, edge: both, dns: answers{app + " A": at(foreign), own: nxdomain}, want: finding.PointsElsewhere, remedy: toOwn,
		},
		"the same with nothing else to compare with": {
			name: name, edge: suffix, dns: answers{app + " A": at(foreign), own: nxdomain}, want: finding.EdgeUnknown,
		},
		"an alias of it, before it is published": {
			name: name, edge: both, dns: answers{app: via(nxdomain, own), own: nxdomain},
			want: finding.DanglingCNAME, who: finding.Platform, remedy: "none",
		},
		"a mistyped alias": {
			name: name, edge: both, dns: answers{app: via(nxdomain, other), own + " A": at(ours)},
			want: finding.DanglingCNAME, who: finding.Tenant, remedy: toOwn,
		},
		"the unpublished name itself": {
			name: Name{Value: own, Method: HTTP01}, edge: both, dns: answers{own: nxdomain}, want: finding.NoSuchName, who: finding.Platform,
		},
		"no Gateway, and no address": {edge: suffix, dns: answers{app + " A": at(foreign)}, want: finding.EdgeUnknown},
		"no Gateway":                 {edge: both, dns: answers{app + " A": at(foreign)}, want: finding.PointsElsewhere, remedy: app + " A " + ours},
	})
}

func TestGatewaysStandInForTheEdge(t *testing.T) {
	none := &policy.Edge{}
	gateways := Name{Value: app, Method: HTTP01, GatewayAddresses: []string{"lb.example.org", ours, ours}}
	run(t, map[string]scenario{
		"by address":  {name: gateways, edge: none, dns: answers{app + " A": at(ours)}, want: finding.AtEdge},
		"by hostname": {name: gateways, edge: none, dns: answers{app + " A": at(foreign), "lb.example.org A": at(foreign)}, want: finding.AtEdge},
		"a mismatch": {
			name: gateways, edge: none, dns: answers{app + " A": at(ours, foreign), "lb.example.org A": at(ours)}, want: finding.EdgeUnknown,
			message: "app.example.com resolves to 198.51.100.7, which is not the load balancer's lb.example.org or 192.0.2.10, " +
				"but there may be NAT between; set preflight.edge to be sure",
		},
		"no Gateway address": {
			edge: none, dns: answers{app + " A": at(ours)}, want: finding.EdgeUnknown,
			message: "app.example.com resolves to 192.0.2.10, which is not known to be the edge: " +
				"no edge is configured and no Gateway or Ingress has an address; set preflight.edge",
		},
		"proxies alone are no edge": {edge: &policy.Edge{Proxies: byAddress.Proxies}, dns: answers{app + " A": at(foreign)}, want: finding.EdgeUnknown},
		"a configured edge wins": {
			name: Name{Value: app, Method: HTTP01, GatewayAddresses: []string{foreign}}, dns: answers{app + " A": at(foreign)}, want: finding.PointsElsewhere,
		},
	})
}

func TestIPIdentifiers(t *testing.T) {
	run(t, map[string]scenario{
		"ours": {name: Name{Value: ours6, Method: HTTP01}, want: finding.AtEdge, message: "2001:db8:e::10 is at the edge"},
		"foreign": {
			name: Name{Value: foreign, Method: HTTP01}, want: finding.PointsElsewhere,
			message: "198.51.100.7 is not on this platform; replace it in the certificate with 192.0.2.10",
		},
		"reserved": {
			name: Name{Value: "10.0.0.5", Method: HTTP01}, want: finding.ReservedAddress,
			message: "10.0.0.5 is private or reserved, and a public CA dials no such address; " +
				"replace it in the certificate with 192.0.2.10",
		},
		"by DNS-01": {name: Name{Value: ours, Method: DNS01}, want: finding.NoSolver},
	})
}

func TestCAsThatSeeOtherDNS(t *testing.T) {
	const wiki = "wiki.corp.internal"
	name := Name{Value: wiki, Method: HTTP01}
	run(t, map[string]scenario{
		"a private name that we do not know": {
			name: name, directory: privateCA, dns: answers{wiki: nxdomain}, want: finding.PrivateView,
			message: "wiki.corp.internal is not a public name and our resolvers do not know it, but the CA's may; " +
				"to have it checked, declare the CA and its resolvers in preflight.authorities",
		},
		"a home network's name": {
			name: Name{Value: "nas.home.arpa", Method: HTTP01}, directory: privateCA, dns: answers{"nas.home.arpa": nxdomain},
			want: finding.PrivateView,
		},
		"one resolver knows it": {
			name: name, directory: privateCA, dns: answers{wiki: nxdomain}, dns2: answers{wiki + " A": at(ours)}, want: finding.AtEdge,
		},
		"a private name that we know": {name: name, directory: privateCA, dns: answers{wiki + " A": at(foreign)}, want: finding.PointsElsewhere},
		"a public name":               {directory: privateCA, dns: answers{app: nxdomain}, want: finding.NoSuchName},
		"a declared CA": {
			name: name, directory: privateCA, authorities: []policy.Authority{{Directory: privateCA}},
			dns: answers{wiki: nxdomain}, want: finding.NoSuchName,
		},
		"its own edge": {
			name: name, directory: privateCA,
			authorities: []policy.Authority{{Directory: privateCA, Edge: policy.Edge{Addresses: policy.Ranges{"10.0.0.5"}}}},
			dns:         answers{wiki + " A": at(ours)}, want: finding.PointsElsewhere, remedy: wiki + " A 10.0.0.5",
		},
	})
}
