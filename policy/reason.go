package policy

import "fmt"

// A Reason is a stable code for why a verdict was given. Each has one verdict.
type Reason string

// Reasons that both checks give.
const (
	NotACME            Reason = "NotACME"
	NotSynced          Reason = "NotSynced"
	IssuerNotFound     Reason = "IssuerNotFound"
	TooManyNames       Reason = "TooManyNames"
	NoSolver           Reason = "NoSolver"
	WildcardNeedsDNS01 Reason = "WildcardNeedsDNS01"
)

// Reasons of the topology check.
const (
	IssuedByControlPlane       Reason = "IssuedByControlPlane"
	SolvedExternally           Reason = "SolvedExternally"
	NoGatewaySolver            Reason = "NoGatewaySolver"
	OwnerFallback              Reason = "OwnerFallback"
	GatewayNotFound            Reason = "GatewayNotFound"
	UnsupportedParent          Reason = "UnsupportedParent"
	NoMatchingParent           Reason = "NoMatchingParent"
	NotAllowedByListeners      Reason = "NotAllowedByListeners"
	NoMatchingListenerHostname Reason = "NoMatchingListenerHostname"
	NoHTTPListener             Reason = "NoHTTPListener"
	HTTPSOnly                  Reason = "HTTPSOnly"
	Attachable                 Reason = "Attachable"
	SecretPropagated           Reason = "SecretPropagated"
)

// Reasons of the preflight check.
const (
	AtEdge            Reason = "AtEdge"
	NotForbidden      Reason = "NotForbidden"
	PointsElsewhere   Reason = "PointsElsewhere"
	NoSuchName        Reason = "NoSuchName"
	NoAddress         Reason = "NoAddress"
	DanglingCNAME     Reason = "DanglingCNAME"
	CNAMELoop         Reason = "CNAMELoop"
	ReservedAddress   Reason = "ReservedAddress"
	DNSSECBogus       Reason = "DNSSECBogus"
	CAAForbids        Reason = "CAAForbids"
	InvalidName       Reason = "InvalidName"
	RedundantName     Reason = "RedundantName"
	PartlyElsewhere   Reason = "PartlyElsewhere"
	BehindProxy       Reason = "BehindProxy"
	ResolversDisagree Reason = "ResolversDisagree"
	LookupFailed      Reason = "LookupFailed"
	Pending           Reason = "Pending"
	EdgeUnknown       Reason = "EdgeUnknown"
	CAAAccountUnknown Reason = "CAAAccountUnknown"
)

// Verdict is the reason's verdict. One that is not listed is Unknown, so that
// forgetting a reason here can never block a certificate.
func (r Reason) Verdict() Verdict {
	switch r {
	case NoSolver, WildcardNeedsDNS01,
		IssuedByControlPlane, GatewayNotFound, NoMatchingParent, NotAllowedByListeners,
		NoMatchingListenerHostname, NoHTTPListener, SecretPropagated,
		PointsElsewhere, NoSuchName, NoAddress, DanglingCNAME, CNAMELoop, ReservedAddress,
		DNSSECBogus, CAAForbids, InvalidName, RedundantName:
		return Fail
	case OwnerFallback, HTTPSOnly, PartlyElsewhere, BehindProxy, ResolversDisagree:
		return Warn
	case Attachable, AtEdge, NotForbidden:
		return Pass
	case NotACME, SolvedExternally, NoGatewaySolver:
		return NotApplicable
	default:
		return Unknown
	}
}

const maxMessageBytes = 2048

// Because makes a finding with this reason and a formatted message. The
// arguments are often a tenant's text, so the message is made printable.
func (r Reason) Because(format string, args ...any) Finding {
	return Finding{Verdict: r.Verdict(), Reason: r, Message: Printable(fmt.Sprintf(format, args...), maxMessageBytes)}
}
