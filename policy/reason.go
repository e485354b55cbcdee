package policy

import "fmt"

// A Reason is a stable code for why a verdict was given.
type Reason string

// Reasons that both checks give.
const (
	NotACME            Reason = "NotACME"
	NotSynced          Reason = "NotSynced"
	IssuerNotFound     Reason = "IssuerNotFound"
	TooManyNames       Reason = "TooManyNames"
	PreAuthorized      Reason = "PreAuthorized"
	NoSolver           Reason = "NoSolver"
	WildcardNeedsDNS01 Reason = "WildcardNeedsDNS01"
	Unrendered         Reason = "Unrendered"
)

// Reasons of the topology check.
const (
	IssuedByControlPlane       Reason = "IssuedByControlPlane"
	ShimRefuses                Reason = "ShimRefuses"
	SecretTaken                Reason = "SecretTaken"
	SolvedExternally           Reason = "SolvedExternally"
	NoGatewaySolver            Reason = "NoGatewaySolver"
	ConflictingOverrides       Reason = "ConflictingOverrides"
	IngressNotFound            Reason = "IngressNotFound"
	IngressNotServed           Reason = "IngressNotServed"
	OwnerFallback              Reason = "OwnerFallback"
	GatewayNotFound            Reason = "GatewayNotFound"
	UnsupportedParent          Reason = "UnsupportedParent"
	NoMatchingParent           Reason = "NoMatchingParent"
	NotAllowedByListeners      Reason = "NotAllowedByListeners"
	NoMatchingListenerHostname Reason = "NoMatchingListenerHostname"
	NoHTTPListener             Reason = "NoHTTPListener"
	HTTPSOnly                  Reason = "HTTPSOnly"
	GatewayNotReady            Reason = "GatewayNotReady"
	Attachable                 Reason = "Attachable"
	SecretPropagated           Reason = "SecretPropagated"
)

// Reasons of the preflight check.
const (
	AtEdge                  Reason = "AtEdge"
	NotForbidden            Reason = "NotForbidden"
	PointsElsewhere         Reason = "PointsElsewhere"
	NoSuchName              Reason = "NoSuchName"
	NoAddress               Reason = "NoAddress"
	DanglingCNAME           Reason = "DanglingCNAME"
	CNAMELoop               Reason = "CNAMELoop"
	ReservedAddress         Reason = "ReservedAddress"
	DNSSECBogus             Reason = "DNSSECBogus"
	CAAForbids              Reason = "CAAForbids"
	InvalidName             Reason = "InvalidName"
	RedundantName           Reason = "RedundantName"
	InvalidRequest          Reason = "InvalidRequest"
	RefusedByCA             Reason = "RefusedByCA"
	CAClosed                Reason = "CAClosed"
	RenewsTooOften          Reason = "RenewsTooOften"
	ChallengeAliasIgnored   Reason = "ChallengeAliasIgnored"
	ChallengeAliasElsewhere Reason = "ChallengeAliasElsewhere"
	OtherDNSProvider        Reason = "OtherDNSProvider"
	PartlyElsewhere         Reason = "PartlyElsewhere"
	BehindProxy             Reason = "BehindProxy"
	ResolversDisagree       Reason = "ResolversDisagree"
	LookupFailed            Reason = "LookupFailed"
	Pending                 Reason = "Pending"
	EdgeUnknown             Reason = "EdgeUnknown"
	PrivateView             Reason = "PrivateView"
	CAAAccountUnknown       Reason = "CAAAccountUnknown"
)

// Reasons that only the commands give, from what has happened or from the whole fleet.
const (
	IssuerNotReady        Reason = "IssuerNotReady"
	IssuanceFailed        Reason = "IssuanceFailed"
	RateLimited           Reason = "RateLimited"
	ChallengeNotPresented Reason = "ChallengeNotPresented"
	StaleChallenge        Reason = "StaleChallenge"
	RouteNotAccepted      Reason = "RouteNotAccepted"
	SolverNotRunning      Reason = "SolverNotRunning"
	SolverAddressDiffers  Reason = "SolverAddressDiffers"
	RedirectedToHTTPS     Reason = "RedirectedToHTTPS"
	SelfCheckBlocked      Reason = "SelfCheckBlocked"
	RecordNotPublic       Reason = "RecordNotPublic"
	RenewalOverdue        Reason = "RenewalOverdue"
	WaitingForSlot        Reason = "WaitingForSlot"
	SecretNotIssued       Reason = "SecretNotIssued"
	SecretNotPropagated   Reason = "SecretNotPropagated"
	DeliveryStopped       Reason = "DeliveryStopped"
	IssuedTwice           Reason = "IssuedTwice"
	NoCertificate         Reason = "NoCertificate"
	Unexplained           Reason = "Unexplained"
)

// An Actor is who can change what a finding is about.
type Actor string

// The actors.
const (
	Platform Actor = "platform"
	Tenant   Actor = "tenant"
)

// Verdict is the worst verdict that the reason has. One that is not in the table
// is Unknown, so that a forgotten row can never block a certificate.
func (r Reason) Verdict() Verdict { return r.row().verdicts[0] }

// Who is who must act on the reason.
func (r Reason) Who() Actor { return r.row().who }

// Meaning explains the reason in a sentence or two, with no particulars.
func (r Reason) Meaning() string { return r.row().meaning }

// Advice says what to do about the reason, in lower case. It is empty if there is nothing to do.
func (r Reason) Advice() string { return r.row().advice }

const maxMessageBytes = 2048

// Because makes a finding with this reason and a formatted message. The
// arguments are often a tenant's text, so the message is made printable.
func (r Reason) Because(format string, args ...any) Finding {
	return Finding{Verdict: r.Verdict(), Reason: r, Message: Printable(fmt.Sprintf(format, args...), maxMessageBytes)}
}
