package engine

import (
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

// A Report is all that was found out about one Subject.
type Report struct {
	// Certificate is the subject's, with the target as its issuer if it is redirected to one.
	Certificate *cmapi.Certificate
	// Topology and Preflight are nil for a check that did not run.
	Topology, Preflight *CheckResult
	// Would is what enforce would do about both, and Does what this policy does.
	Would, Does policy.Action

	// Issuer is the subject's own. It is nil unless that is an ACME one, and NoIssuer then says why.
	Issuer   cmapi.GenericIssuer
	NoIssuer finding.Finding
	// Names are the subject's, each with its solver under that issuer.
	Names []certmanager.Identifier

	// Order is what the preflight asked DNS about. It is empty if there was nothing to ask.
	Order preflight.Order
	// Unanswered is true if a lookup that was needed has failed or is pending, and Resolvers are those that were asked.
	Unanswered bool
	Resolvers  []string
	// Final is false if the context ended before DNS had answered.
	Final bool
	// TTL is how long asking DNS again would give the same outcome.
	TTL time.Duration
}

// A Result is the short form of a Report, as "certfence check" prints it. Its actions
// are what enforce would do. A check that did not run is nil.
type Result struct {
	Namespace string        `json:"namespace"`
	Name      string        `json:"name"`
	Action    policy.Action `json:"action"`
	Topology  *Decision     `json:"topology,omitempty"`
	Preflight *Decision     `json:"preflight,omitempty"`
}

// Result returns the short form.
func (r Report) Result() Result {
	result := Result{Namespace: r.Certificate.Namespace, Name: r.Certificate.Name, Action: r.Would}
	if r.Topology != nil {
		result.Topology = &r.Topology.Decision
	}
	if r.Preflight != nil {
		result.Preflight = &r.Preflight.Decision
	}
	return result
}
