// Package history reads what has happened to an issuance: the statuses that
// cert-manager, the CA and the solver's controllers have left. It does no I/O.
// Each reader looks for one cause, and has a file of its own.
package history

import (
	"net/netip"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
)

// An Issuance is a Certificate with cert-manager's latest attempt at it. All but the Certificate may be missing.
type Issuance struct {
	Now         time.Time
	Certificate *cmapi.Certificate
	Issuer      cmapi.GenericIssuer
	Request     *cmapi.CertificateRequest
	Order       *cmacme.Order
	// Challenges are the Order's.
	Challenges []*cmacme.Challenge
	// RequestsKnown is true if a missing Request really does not exist.
	RequestsKnown bool
	// Unstored is true if a request has been signed, and the Certificate has not taken up the result.
	Unstored bool
	// Open is the unfinished Challenge to read, or nil to read the Certificate alone.
	Open *Challenge
}

// A Challenge is an unfinished one, with what it depends on.
type Challenge struct {
	*cmacme.Challenge
	// Orphaned is true if no current Order waits for it.
	Orphaned bool
	// Rival holds the name, for which cert-manager runs one Challenge of a type at a time.
	Rival *Challenge
	// NoneRunning is true if no Challenge of the cluster holds a slot.
	NoneRunning bool

	// Pods, Routes and Ingresses are the solver's.
	Pods      []*corev1.Pod
	Routes    []*gwapi.HTTPRoute
	Ingresses []*networkingv1.Ingress
	// IngressesGetAddresses is true if some Ingress of the cluster has an address.
	IngressesGetAddresses bool
	// Entrances are the Gateways or Ingresses that serve the solver.
	Entrances []Entrance
	DNS       DNS
}

// An Entrance is a Gateway or an Ingress that has an address.
type Entrance struct {
	// Description is as in "Gateway edge/public".
	Description string
	Hostnames   []string
	// Addresses include those that the hostnames resolve to.
	Addresses []netip.Addr
}

// DNS is what public resolvers say of an HTTP-01 Challenge's name, or of a DNS-01 Challenge's record.
type DNS struct {
	// Answered is false if the lookup failed, which proves nothing.
	Answered bool
	// Aliases are the CNAME targets, in order.
	Aliases   []string
	Addresses []netip.Addr
	// Proxied is true if the addresses are those of a proxy that the policy declares.
	Proxied bool

	TXT         []string
	Zone        string
	NameServers []string
}

// A reader gives the zero Finding if it does not find its cause.
type reader func(Issuance) finding.Finding

// readers are in order of precedence among findings of one verdict.
var readers = []reader{
	rateLimited,
	issuerNotReady,
	staleChallenge,
	issuanceFailed,
	whenStuck(challengeNotPresented),
	whenStuck(solverNotRunning),
	whenStuck(routeNotAccepted),
	whenStuck(waitingForSlot),
	whenStuck(solverAddressDiffers),
	whenStuck(ingressNotServed),
	whenStuck(redirectedToHTTPS),
	whenStuck(selfCheckBlocked),
	whenStuck(recordNotPublic),
	renewalOverdue,
	unexplained,
}

// Read gives the first of the worst findings, or the zero Finding if all is well so far.
func Read(i Issuance) (found finding.Finding) {
	for _, read := range readers {
		if f := read(i); f.Verdict.WorseThan(found.Verdict) {
			found = f
		}
	}
	return found
}

// whenStuck reads only an overdue Challenge, since the first self-checks always fail.
func whenStuck(read func(*Challenge) finding.Finding) reader {
	return func(i Issuance) finding.Finding {
		if i.Open == nil || !i.Stuck() {
			return finding.Finding{}
		}
		return read(i.Open)
	}
}
