package attempt

// A Stage is the point in a Certificate's life at which it is evaluated.
type Stage int

// The stages. The last four are admissions.
const (
	// Stored is a Certificate as it stands in a cluster or a file.
	Stored Stage = iota
	// Predicted is one that a shim would make, and that does not exist.
	Predicted
	CertificateCreate
	CertificateUpdate
	// OrderCreate is also that of a CertificateRequest whose issuer makes no Order.
	OrderCreate
	ChallengeCreate
)
