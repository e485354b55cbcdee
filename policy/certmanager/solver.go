package certmanager

import (
	"context"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/cert-manager/cert-manager/pkg/util/solverpicker"
	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/finding"
)

// The challenges that a CA offers, by kind of identifier.
var (
	offerForName     = []cmacme.ACMEChallenge{{Type: "http-01"}, {Type: "dns-01"}}
	offerForIP       = offerForName[:1]
	offerForWildcard = offerForName[1:]
)

// quiet keeps cert-manager's picker from logging.
var quiet = logr.NewContext(context.Background(), logr.Discard())

// An Identifier is one name of an order, with the way in which cert-manager will prove it.
type Identifier struct {
	Value string
	// Solver is nil if none serves the name. Unsolvable then says why.
	Solver     *cmacme.ACMEChallengeSolver
	Unsolvable finding.Finding
	// Parents are those of the solver's HTTPRoute, if it makes one.
	Parents Parents
}

// PickSolver returns the solver that cert-manager would use for one name. If it
// returns nil, the finding says why none serves.
func PickSolver(
	cert *cmapi.Certificate, issuer cmapi.GenericIssuer, name string,
) (*cmacme.ACMEChallengeSolver, finding.Finding) {
	order := &cmacme.Order{ObjectMeta: metav1.ObjectMeta{Labels: cert.Labels}}
	pick := func(offer []cmacme.ACMEChallenge) *cmacme.ACMEChallengeSolver {
		solver, _ := solverpicker.Pick(quiet, name, offer, issuer.GetSpec().ACME.Solvers, order)
		return solver
	}
	wildcard, ip := strings.HasPrefix(name, "*."), IsIP(name)
	offer := offerForName
	if wildcard {
		offer = offerForWildcard
	} else if ip {
		offer = offerForIP
	}
	if solver := pick(offer); solver != nil {
		return solver, finding.Finding{}
	}

	described := DescribeIssuer(IssuerOf(cert))
	switch {
	case wildcard && pick(offerForName) != nil:
		return nil, finding.WildcardNeedsDNS01.Because(
			"%s has only HTTP-01 for %s, and a CA validates wildcards by DNS-01 alone; "+
				"add a DNS-01 solver for it, or list the names one by one", described, name)
	case ip:
		return nil, finding.NoSolver.Because(
			"%s has no HTTP-01 solver whose selector matches %s, and an IP address can use no other; "+
				"add one, or use another issuer", described, name)
	default:
		return nil, finding.NoSolver.Because(
			"%s has no solver whose selector matches %s; add one, or use another issuer", described, name)
	}
}

// RouteSolver is the solver's Gateway API part, or nil if it uses DNS-01 or an Ingress.
func RouteSolver(solver *cmacme.ACMEChallengeSolver) *cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute {
	if solver == nil || solver.HTTP01 == nil {
		return nil
	}
	return solver.HTTP01.GatewayHTTPRoute
}
