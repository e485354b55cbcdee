package policy

// A Check is one of the two groups of checks, as the policy, metrics and audit annotations name it.
type Check string

// The checks.
const (
	TopologyCheck  Check = "topology"
	PreflightCheck Check = "preflight"
)

// A Stage is the point in a Certificate's life at which it is judged.
type Stage int

// The stages. The last four are admissions.
const (
	// Stored is a Certificate as it stands in a cluster or a file.
	Stored Stage = iota
	// Predicted is one that a shim would make, and that does not exist.
	Predicted
	CertificateCreate
	CertificateUpdate
	OrderCreate
	ChallengeCreate
)

// A Ruling is one check's outcome under a policy. Its Action is what enforce would do.
type Ruling struct {
	Decision
	// Mode is Disabled for a check that ran only for a diagnosis.
	Mode Mode
	// Does is what this policy does: the Action under enforce, and otherwise Allow.
	Does Action
	// Name is the name that the Cause is about, or empty if it is about the whole Certificate.
	Name string

	// The remaining fields are set only for a Fail.

	// OutOfScope is true if topology.scope and topology.shims leave the Certificate out.
	OutOfScope bool
	// Exempt is true if exemptions cover every failing name.
	Exempt bool
	// Deliberate is true if it could issue, and fails only because that is not this cluster's job.
	Deliberate bool
	// CAUnsure is true if the CA may not validate, or may see other DNS, so that it may issue all the same.
	CAUnsure bool
	// Deferred is true if its issuer will be redirected when it is next issued.
	Deferred bool
}
