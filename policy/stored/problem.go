package stored

import (
	"encoding/json"
	"time"

	"github.com/certfence/certfence/policy/finding"
)

// ProblemKey is the annotation of a Certificate that has its Problem as JSON.
const ProblemKey = "certfence.io/problem"

// cert-manager copies the annotation to each request and Order, so it is bounded.
const (
	maxTenantMessageBytes = 4096
	maxRecords            = 10
)

// A Problem is why a Certificate fails, or will. It holds nothing that its tenant may not see,
// and nothing that changes merely as time passes.
type Problem struct {
	Reason finding.Reason `json:"reason"`
	Who    finding.Actor  `json:"who"`
	// Hostname is the one whose DNS is at fault, if any is.
	Hostname string `json:"hostname,omitempty"`
	// NotAfter is when the certificate that is served expires, if there is one.
	NotAfter time.Time `json:"notAfter,omitzero"`
	// ForTenant and Records are set if the tenant has something to change.
	ForTenant string           `json:"forTenant,omitempty"`
	Records   []finding.Remedy `json:"records,omitempty"`
}

// ReadProblem returns the zero Problem if the annotation is missing or damaged, or has a reason of another release.
func ReadProblem(annotations map[string]string) (p Problem) {
	if text := annotations[ProblemKey]; text == "" || json.Unmarshal([]byte(text), &p) != nil ||
		!p.Reason.Declared() || (p.Who != finding.Platform && p.Who != finding.Tenant) {
		return Problem{}
	}
	return p
}

// Annotation returns the annotation's value. That of the zero Problem is empty.
func (p Problem) Annotation() string {
	if p.Reason == "" {
		return ""
	}
	p.NotAfter = p.NotAfter.UTC()
	p.ForTenant = finding.Printable(p.ForTenant, maxTenantMessageBytes)
	p.Records = p.Records[:min(len(p.Records), maxRecords)]
	return encode(p)
}
