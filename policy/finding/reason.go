package finding

import (
	"fmt"
)

// A Reason is a stable code for why a verdict was given. It stays text, so that
// a code which a later release has stored can still be read.
type Reason string

// facts are all that is known of a reason. A test checks that docs/reasons.md matches them.
type facts struct {
	// verdicts has the usual one first.
	verdicts        []Verdict
	who             Actor
	traits          Trait
	meaning, advice string
}

var (
	fail          = []Verdict{Fail}
	failOrWarn    = []Verdict{Fail, Warn}
	warn          = []Verdict{Warn}
	unknown       = []Verdict{Unknown}
	pass          = []Verdict{Pass}
	notApplicable = []Verdict{NotApplicable}
)

// An Actor is who can change what a finding is about.
type Actor string

// The actors.
const (
	Platform Actor = "platform"
	Tenant   Actor = "tenant"
)

// A Trait is something that several reasons have in common. Code asks for a trait instead of listing reasons.
type Trait uint

// The traits.
const (
	// OfSolver is a fault that keeps the solver from working in this cluster.
	OfSolver Trait = 1 << iota
	// OfRoute says how far the solver's HTTPRoute gets with its parents.
	OfRoute
	// OfChallenge is a fault that an order with no challenge never meets.
	OfChallenge
	// OfIssuer is usually fixed in the issuer, or in its Secrets.
	OfIssuer
	// Inconclusive is given by a check that lacked information.
	Inconclusive
	// OfRequest is a fault in what is asked of cert-manager, which no way of serving challenges can make up for.
	OfRequest
	// OfIssuerChoice says that this issuer must not or cannot issue the name here, wherever its solver leads.
	OfIssuerChoice
	// OfRecord says that a DNS-01 solver writes its record to the wrong place. The record in public DNS refutes it.
	OfRecord
	// Blocking keeps a certificate from issuing even when its verdict is less than Fail.
	Blocking
	// Symptom says what has happened and not why, so any other cause of its verdict comes first.
	Symptom
	// OfDNS is a fault that DNS answers show, so that only other answers can show that it is gone.
	OfDNS
)

var declared = map[Reason]*facts{}

func declare(code Reason, f facts) Reason {
	declared[code] = &f
	return code
}

// undeclared is Unknown, so that a code from another release can never block a certificate.
var undeclared = facts{verdicts: unknown, who: Platform}

func (r Reason) facts() *facts {
	if f := declared[r]; f != nil {
		return f
	}
	return &undeclared
}

// Declared reports whether this release knows the reason.
func (r Reason) Declared() bool { return declared[r] != nil }

// Verdict is the reason's usual verdict.
func (r Reason) Verdict() Verdict { return r.facts().verdicts[0] }

// Who is who must act on the reason.
func (r Reason) Who() Actor { return r.facts().who }

// Is reports whether the reason has any of the traits.
func (r Reason) Is(traits Trait) bool { return r.facts().traits&traits != 0 }

// Meaning explains the reason in a sentence or two, with no particulars.
func (r Reason) Meaning() string { return r.facts().meaning }

// Advice says what to do about the reason, in lower case. It is empty if there is nothing to do.
func (r Reason) Advice() string { return r.facts().advice }

const maxMessageBytes = 2048

// Because makes a finding with this reason and a formatted message. The
// arguments are often a tenant's text, so the message is made printable.
func (r Reason) Because(format string, args ...any) Finding {
	return Finding{Verdict: r.Verdict(), Reason: r, Message: Printable(fmt.Sprintf(format, args...), maxMessageBytes)}
}
