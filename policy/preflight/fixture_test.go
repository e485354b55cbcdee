package preflight

import (
	"cmp"
	"net/netip"
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

const (
	app       = "app.example.com"
	ours      = "192.0.2.10"
	ours6     = "2001:db8:e::10"
	foreign   = "198.51.100.7"
	foreign6  = "2001:db8:f::7"
	proxy     = "203.0.113.9"
	account   = "https://acme-v02.api.letsencrypt.org/acme/acct/1"
	publicCA  = "https://acme-v02.api.letsencrypt.org/directory"
	lenientCA = "https://dv.acme-v02.api.pki.goog/directory"
	privateCA = "https://ca.example.net/directory"
)

var (
	byAddress  = policy.Edge{Addresses: policy.Ranges{"192.0.2.8/29", ours6, ours + "/32"}, Proxies: policy.Ranges{"203.0.113.0/24"}}
	byHostname = policy.Edge{Hostnames: []string{"Edge.example.net."}}

	pending  = Answer{}
	servfail = Answer{Status: Failed, Problem: "SERVFAIL"}
	nxdomain = Answer{Status: NXDomain}
	bogus    = Answer{Status: Bogus}
)

// answers are keyed by "name TYPE", or by name for every type. Any other name exists and is empty.
type answers map[string]Answer

func (a answers) view(resolver string) View {
	return View{Resolver: resolver, Answer: func(q Question) Answer {
		for _, key := range []string{q.Name + " " + string(q.Type), q.Name} {
			if answer, ok := a[key]; ok {
				return answer
			}
		}
		return Answer{Status: Answered}
	}}
}

func at(addresses ...string) Answer {
	answer := Answer{Status: Answered}
	for _, address := range addresses {
		answer.Addresses = append(answer.Addresses, netip.MustParseAddr(address))
	}
	return answer
}

func via(answer Answer, aliases ...string) Answer {
	answer.Aliases = aliases
	return answer
}

func caa(records ...CAA) Answer { return Answer{Status: Answered, CAA: records} }

func issue(value string) CAA { return CAA{Tag: "issue", Value: value} }

// A scenario is a one-name order. By default it is app, by HTTP-01, from Let's Encrypt, to byAddress.
type scenario struct {
	name         Name
	directory    string
	unregistered bool
	edge         *policy.Edge
	authorities  []policy.Authority
	dns, dns2    answers

	want       finding.Reason
	verdict    finding.Verdict // checked if set
	who        finding.Actor   // checked if set
	message    string          // checked if set
	remedy     string          // "NAME TYPE VALUE" or "none", checked if set
	unfinished bool
}

func (s scenario) check() (*Check, []View) {
	order := Order{Directory: publicCA, Account: account, Names: []Name{s.name}}
	config := policy.Preflight{Edge: byAddress, Authorities: s.authorities}
	if s.name.Value == "" {
		order.Names[0].Value, order.Names[0].Method = app, HTTP01
	}
	if s.directory != "" {
		order.Directory = s.directory
	}
	if s.unregistered {
		order.Account = ""
	}
	if s.edge != nil {
		config.Edge = *s.edge
	}
	views := []View{s.dns.view("resolver one")}
	if s.dns2 != nil {
		views = append(views, s.dns2.view("resolver two"))
	}
	return NewCheck(order, config), views
}

func run(t *testing.T, scenarios map[string]scenario) {
	t.Helper()
	for title, s := range scenarios {
		t.Run(title, func(t *testing.T) {
			check, views := s.check()
			got, final := check.Evaluate(0, views)
			if got.Reason != s.want || (s.message != "" && got.Message != s.message) {
				t.Errorf("\n got %s\nwant %s: %s", got, s.want, s.message)
			}
			if got.Verdict != cmp.Or(s.verdict, got.Verdict) || got.Who() != cmp.Or(s.who, got.Who()) {
				t.Errorf("got a %s for the %s, want a %s for the %s", got.Verdict, got.Who(), s.verdict, s.who)
			}
			if remedy := showRemedy(got.Remedy); s.remedy != "" && remedy != s.remedy {
				t.Errorf("the remedy is %s, want %s", remedy, s.remedy)
			}
			if wantFinal := !s.unfinished && s.want != finding.Pending; final != wantFinal {
				t.Errorf("final is %v, want %v", final, wantFinal)
			}
		})
	}
}

func showRemedy(remedy finding.Remedy) string {
	if remedy == (finding.Remedy{}) {
		return "none"
	}
	return remedy.Name + " " + remedy.Type + " " + remedy.Value
}
