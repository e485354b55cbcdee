package attempt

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
