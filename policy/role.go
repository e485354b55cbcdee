package policy

import (
	"fmt"
)

// A Role is the kind of cluster that certfence guards.
type Role string

// The roles.
const (
	Member       Role = "member"
	ControlPlane Role = "control-plane"
	Standalone   Role = "standalone"
)

// ParseRole reads a role as typed on the command line.
func ParseRole(text string) (Role, error) {
	if role := Role(text); role == Member || role == ControlPlane || role == Standalone {
		return role, nil
	}
	return "", fmt.Errorf("unknown role %q: use member, control-plane or standalone", text)
}

// ChecksTopology is false on the control plane, where a solver controller of
// the operator's own may be serving the challenges.
func (r Role) ChecksTopology() bool { return r != ControlPlane }

// ChecksPreflight is false on members, which do not talk to the CA.
func (r Role) ChecksPreflight() bool { return r != Member }

// An Action is what enforcement does about a Certificate.
type Action string

// The actions.
const (
	Allow    Action = "allow"
	Reject   Action = "reject"
	Hold     Action = "hold"
	Redirect Action = "redirect"
)

// A Check is one of the two groups of checks, as the policy, metrics and audit annotations name it.
type Check string

// The checks.
const (
	TopologyCheck  Check = "topology"
	PreflightCheck Check = "preflight"
)
