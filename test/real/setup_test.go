//go:build real && linux

package real

import (
	"cmp"
	"fmt"
	"net"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
)

// subject is the name of the Certificate that each set-up is about, and of its Secret.
const subject = "tls"

// A setup is one way to ask for a certificate. It has a namespace, a
// ClusterIssuer and a domain of its own, all named after it. Names in it are
// relative to that domain, as in a zone file.
type setup struct {
	name string
	want expectation

	// Who asks, and for what.
	owner       owner
	names       []string // "www" if none; a Gateway's shim goes by its listeners
	annotations map[string]string
	secret      secretState

	// How it is solved.
	directory string   // Pebble's if empty
	solvers   []solver // one through Gateway "gw" if none
	gateways  []gateway
	ingress   bool // There is an Ingress "app" for the names, even if it is not the owner.

	zone    zone     // signedZone if empty
	records []string // if none, every name leads to the first Gateway

	// For what the fields above cannot say.
	editCertificate func(*cmapi.CertificateSpec)
	editIngress     func(*networkingv1.IngressSpec)

	// correction is a record to put right once certfence has held the Order.
	correction string
	// needsCurrent leaves the set-up out of runs on cert-manager 1.19.
	needsCurrent bool
}

// An expectation pins what a set-up of the table does. Generated ones have none.
type expectation struct {
	outcome outcome
	// fail is the Fail that "certfence check" gives. Where the set-up issues, that Fail is deliberate.
	fail finding.Reason
	// cause is the reason that "certfence scan" gives, if it is not that Fail.
	cause finding.Reason
}

type outcome string

const (
	issued outcome = "issued"
	stuck  outcome = "stuck"
)

var (
	issues = expectation{outcome: issued}
	// sticksSomehow is for a cause that neither objects nor DNS can prove.
	sticksSomehow = expectation{outcome: stuck}
)

func fails(reason finding.Reason) expectation { return expectation{outcome: stuck, fail: reason} }

func sticks(cause finding.Reason) expectation { return expectation{outcome: stuck, cause: cause} }

func blockedOnPurpose(reason finding.Reason) expectation {
	return expectation{outcome: issued, fail: reason}
}

// An owner is the object that asks for the certificate, and so has the annotations.
type owner int

const (
	handwritten owner = iota // the Certificate itself
	gatewayShim              // the first Gateway
	ingressShim              // Ingress "app"
)

// A secretState says what is in the Secret before the certificate issues.
type secretState int

const (
	noSecret  secretState = iota
	foreign               // a certificate that cert-manager did not write
	expiring              // one from this issuer that is due for renewal
	temporary             // nothing, but a temporary certificate is asked for
	taken                 // that of another Certificate, which is Ready
)

type gateway struct {
	name      string // "gw" if empty
	class     class  // plain if empty
	shared    bool   // It is in another namespace.
	listeners []listener
	redirects bool // An HTTPRoute sends the names from its port 80 to HTTPS.
}

type listener struct {
	name     string // "http" or "https" if empty
	tls      bool
	port     gatewayv1.PortNumber // 80 or 443 if zero
	hostname string
	// ownSecret gives an HTTPS listener a Secret that exists, in place of the subject's. Shared Gateways always have one.
	ownSecret bool
	from      gatewayv1.FromNamespaces
	team      string         // the label that from: Selector asks for. Set-ups have "tenant".
	kind      gatewayv1.Kind // the only kind of route that it takes, if any
}

// A parent is one of a solver's parentRefs.
type parent struct {
	name    string // "gw" if empty
	shared  bool
	section gatewayv1.SectionName
	port    gatewayv1.PortNumber
}

// A solver has one of parents, ingress and dns01.
type solver struct {
	only    string // the one name that it selects, if any
	parents []parent
	ingress *cmacme.ACMEChallengeSolverHTTP01Ingress
	dns01   *dns01
}

// A dns01 solver writes with RFC 2136.
type dns01 struct {
	follow bool
	server string // zoneServer if empty
	key    string // the Secret "tsig" if empty
}

// withDefaults fills in what the set-up leaves out.
func (s setup) withDefaults() *setup {
	s.zone = cmp.Or(s.zone, signedZone)
	s.directory = cmp.Or(s.directory, pebbleDirectory)
	if s.names == nil {
		s.names = []string{"www"}
	}
	if s.solvers == nil {
		s.solvers = through(parent{})
	}
	if s.records == nil {
		address := plainAddress
		if len(s.gateways) > 0 {
			address = s.gateways[0].class.address()
		}
		s.records = []string{"@ A " + address, "* A " + address}
	}
	return &s
}

// method names the way that the set-up is solved, for the table of results.
func (s *setup) method() string {
	switch first := s.solvers[0]; {
	case first.dns01 != nil:
		return "DNS-01"
	case first.ingress != nil:
		return "Ingress"
	default:
		return "Gateway"
	}
}

// qualify makes a relative name absolute, without the final dot.
func (s *setup) qualify(name string) string {
	domain := s.name + "." + string(s.zone)
	switch {
	case name == "@":
		return domain
	case strings.HasSuffix(name, "."), net.ParseIP(name) != nil:
		return strings.TrimSuffix(name, ".")
	default:
		return name + "." + domain
	}
}

// zoneText writes out records of the form "NAME TYPE VALUE".
func (s *setup) zoneText(records []string) string {
	var text string
	for _, record := range records {
		fields := strings.SplitN(record, " ", 3)
		name, kind, value := fields[0], fields[1], fields[2]
		if kind == "CNAME" {
			value = s.qualify(value) + "."
		}
		text += fmt.Sprintf("%s. 5 %s %s\n", s.qualify(name), kind, value)
	}
	return text
}

// Shorthands for the table.

func through(parents ...parent) []solver { return []solver{{parents: parents}} }

func viaIngress(ingress cmacme.ACMEChallengeSolverHTTP01Ingress) []solver {
	return []solver{{ingress: &ingress}}
}

func viaDNS(options dns01) []solver { return []solver{{dns01: &options}} }

func gatewayWith(listeners ...listener) []gateway { return []gateway{{listeners: listeners}} }

func redirectingGateway(listeners ...listener) []gateway {
	return []gateway{{class: redirecting, listeners: listeners}}
}

var (
	httpListener  = listener{}
	httpsListener = listener{tls: true, hostname: "www"}
	servedClass   = cmacme.ACMEChallengeSolverHTTP01Ingress{IngressClassName: new(servedIngressClass)}
)
