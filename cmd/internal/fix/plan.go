package fix

import (
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
)

// A plan is fix's JSON. docs/fix.md describes each field.
type plan struct {
	Overrides []*override `json:"overrides"`
	Deletions []*deletion `json:"deletions"`
	LeftAlone []leftAlone `json:"leftAlone"`
	Applied   bool        `json:"applied"`
}

// An override takes the issuer annotation off one Gateway or ListenerSet, on some members.
type override struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Policy    string   `json:"policy"`
	Members   []string `json:"members"`
	Error     string   `json:"error,omitempty"`
}

// A deletion is that of one doomed Certificate.
type deletion struct {
	Cluster    string        `json:"cluster"`
	Namespace  string        `json:"namespace"`
	Name       string        `json:"name"`
	UID        types.UID     `json:"uid"`
	Reason     policy.Reason `json:"reason"`
	Challenges int           `json:"challenges"`
	Deleted    bool          `json:"deleted"`
	Error      string        `json:"error,omitempty"`

	// secrets are those that it might take with it.
	secrets []string
	// challengeUIDs are those that should go with it.
	challengeUIDs []types.UID
	// after is the override that must come first, or nil if the annotation is off already.
	after *override
}

// leftAlone is a Gateway, a ListenerSet or a whole cluster that fix does not touch.
type leftAlone struct {
	Cluster   string `json:"cluster"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	objection `json:",inline"`
}

// An objection is why something is left alone.
type objection struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func object(reason, format string, args ...any) *objection {
	return &objection{Reason: reason, Message: fmt.Sprintf(format, args...)}
}
