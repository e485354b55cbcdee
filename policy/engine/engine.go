// Package engine runs the checks that a role and a policy call for. The
// webhooks, the refresher and the commands all decide through it.
package engine

import (
	"context"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/topology"
)

// An Engine judges Certificates under one policy, at one moment. Its actions
// are what enforce would do, whatever the mode.
type Engine struct {
	Role     policy.Role
	Policy   *policy.Policy
	Resolver *resolver.Resolver
	Now      time.Time
}

// A Result is the judgement of one Certificate. A check that is disabled, or
// not the role's, is nil.
type Result struct {
	Namespace string           `json:"namespace"`
	Name      string           `json:"name"`
	Action    policy.Action    `json:"action"`
	Topology  *policy.Decision `json:"topology,omitempty"`
	Preflight *policy.Decision `json:"preflight,omitempty"`
}

// Failed reports whether either check's verdict is Fail, acted on or not.
func (r Result) Failed() bool {
	return r.Topology != nil && r.Topology.Verdict == policy.Fail || r.Preflight != nil && r.Preflight.Verdict == policy.Fail
}

// ChecksTopology reports whether the role and the policy call for that check.
func (e Engine) ChecksTopology() bool {
	return e.Role.ChecksTopology() && e.Policy.Topology.Mode != policy.Disabled
}

// ChecksPreflight reports whether the role and the policy call for that check.
func (e Engine) ChecksPreflight() bool {
	return e.Role.ChecksPreflight() && e.Policy.Preflight.Mode != policy.Disabled
}

// EnforcesTopology reports whether that check's actions are carried out.
func (e Engine) EnforcesTopology() bool {
	return e.ChecksTopology() && e.Policy.Topology.Mode == policy.Enforce && !e.Policy.Paused
}

// EnforcesPreflight reports whether that check's holds are carried out.
func (e Engine) EnforcesPreflight() bool {
	return e.ChecksPreflight() && e.Policy.Preflight.Mode == policy.Enforce && !e.Policy.Paused
}

// RedirectsIssuers reports whether Certificates may be given another issuer.
func (e Engine) RedirectsIssuers() bool {
	return e.EnforcesTopology() && e.Policy.Topology.Action == policy.Redirect && e.Policy.Topology.Redirect.Issuer != nil
}

// Judge runs both checks. It waits for DNS until the context ends.
func (e Engine) Judge(ctx context.Context, cert *cmapi.Certificate, cluster issuance.Cluster) Result {
	result := Result{Namespace: cert.Namespace, Name: cert.Name, Action: policy.Allow}
	if e.ChecksTopology() {
		decision := e.Topology(cert, cluster)
		result.Topology, result.Action = &decision, decision.Action
		cert = e.Redirected(cert, decision)
	}
	if e.ChecksPreflight() {
		decision := e.Preflight(ctx, cert, cluster)
		result.Preflight = &decision
		if decision.Action == policy.Hold && result.Action != policy.Reject {
			result.Action = policy.Hold
		}
	}
	return result
}

// Topology runs the topology check on a Certificate.
func (e Engine) Topology(cert *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	return e.unlessPaused(topology.Decide(cert, cluster, e.Policy, e.Now))
}

// OrderTopology runs the topology check on a Certificate as its Order asks for
// it. The Order is denied unless the action is allow.
func (e Engine) OrderTopology(ordered *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	decision := e.Topology(ordered, cluster)
	switch {
	case decision.Action != policy.Redirect:
	case e.Policy.Topology.Redirect.Issuer != nil:
		// It was placed before its Certificate was redirected, and is doomed.
		decision.Action = policy.Hold
	default:
		decision = decision.Sparing("its Challenges are redirected")
	}
	return decision
}

// ChallengeTopology runs the topology check on a Challenge of the Certificate.
func (e Engine) ChallengeTopology(challenge *cmacme.Challenge, cert *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	return e.unlessPaused(topology.DecideChallenge(challenge, cert, cluster, e.Policy, e.Now))
}

// Redirected is the Certificate as a topology decision leaves it: with another issuer, or as it was.
func (e Engine) Redirected(cert *cmapi.Certificate, decision policy.Decision) *cmapi.Certificate {
	if target := e.Policy.Topology.Redirect.Issuer; target != nil && decision.Action == policy.Redirect {
		return topology.RedirectedCertificate(target, cert)
	}
	return cert
}

func (e Engine) unlessPaused(decision policy.Decision) policy.Decision {
	if e.Policy.Paused && decision.Action != policy.Allow {
		return decision.Sparing("the policy is paused")
	}
	return decision
}
