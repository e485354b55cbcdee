// Package stored has the formats that outlive a process. A fleet runs several releases
// at once, so fields are only ever added.
package stored

import (
	"time"

	"github.com/certfence/certfence/policy"
)

// In certfence's namespace, the ConfigMap holds a Status as JSON, and the leader renews the Lease while it lives.
const (
	StatusConfigMap = "certfence-status"
	StatusKey       = "status.json"
	LeaseName       = "certfence"
)

// A Status is what a leader publishes. It is written only when it changes.
type Status struct {
	// Leader is the Lease's holder. Under another holder, the Status is out of date.
	Leader  string      `json:"leader"`
	Version string      `json:"version"`
	Role    policy.Role `json:"role"`
	Replica

	// Policy is the merged policy in force. A reader of another version may compute another hash of it.
	Policy     policy.Policy `json:"policy"`
	PolicyHash string        `json:"policyHash"`
	// Sources are in the order in which they merge.
	Sources []Source `json:"sources"`

	// Held, Rejected and Contradicted count Certificates.
	Held         int `json:"held"`
	Rejected     int `json:"rejected"`
	Contradicted int `json:"contradicted"`

	// WatchesSecrets is true if the leader may read Secrets, and so watches the certificates that are served.
	WatchesSecrets bool `json:"watchesSecrets,omitempty"`

	// FailingResolvers names each list of resolvers in which none answers.
	FailingResolvers []string `json:"failingResolvers,omitempty"`
	// SlotsUsed and Slots are set only while cert-manager's slots are nearly full, so that issuing causes no writes.
	SlotsUsed int `json:"slotsUsed,omitempty"`
	Slots     int `json:"slots,omitempty"`
}

// A Replica is what the leader's own process reports, apart from its work as the leader.
type Replica struct {
	// Registration is the name of its webhook configurations.
	Registration string `json:"registration,omitempty"`
	// Unready says what it is waiting for, until it is first ready.
	Unready string `json:"unready,omitempty"`
	// Starting is true if the API server has not reached the webhooks yet, and it is too soon to call that a fault.
	Starting bool `json:"starting,omitempty"`
	// Bypassed is true if the API server admits Certificates without reaching the webhooks.
	Bypassed bool `json:"bypassed,omitempty"`
	// ServingChain has the webhooks' certificates in DER, leaf first, while they are bypassed.
	ServingChain []byte `json:"servingChain,omitempty"`
	// Warnings say where the policy cannot do what it asks for.
	Warnings []string `json:"warnings,omitempty"`
}

// A Source is one policy ConfigMap.
type Source struct {
	Name string `json:"name"`
	// Digest identifies a valid ConfigMap's fields, whatever their layout.
	Digest string `json:"digest,omitempty"`
	// Error says what is wrong with an invalid one, and what certfence does meanwhile.
	Error string `json:"error,omitempty"`
	// Changed is when its data was last written, by the API server's clock.
	Changed time.Time `json:"changed,omitzero"`
	// Propagated is true if Karmada sends it to members or, on a member, has delivered it.
	Propagated bool `json:"propagated,omitempty"`
}
