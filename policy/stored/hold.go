package stored

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/finding"
)

// FieldManager marks certfence's own writes.
const FieldManager = "certfence"

const (
	// WakeKey is the annotation that the leader sets to the time, so that cert-manager tries an object again.
	WakeKey = "certfence.io/wake"
	// HoldKey is the annotation of a CertificateRequest that has a Hold as JSON.
	HoldKey = "certfence.io/hold"
)

// marker must stay as it is, or requests held by an earlier release would not be woken.
const marker = ": certfence keeps this Order from the CA"

// HoldDenial is the denial of an Order. It holds nothing that varies between attempts. cert-manager copies it into
// the request's status, and retries at once whenever that changes.
func HoldDenial(reason finding.Reason, certificate string) string {
	return fmt.Sprintf("%s%s; the Events of Certificate %q say what to change", reason, marker, certificate)
}

// HeldFor returns the reason for which certfence denied the request's last attempt at an Order, or "" if it did not.
func HeldFor(request *cmapi.CertificateRequest) finding.Reason {
	for _, c := range request.Status.Conditions {
		before, _, found := strings.Cut(c.Message, marker)
		if found && c.Type == cmapi.CertificateRequestConditionReady && c.Reason == cmapi.CertificateRequestReasonPending {
			return finding.Reason(before[strings.LastIndexByte(before, ' ')+1:])
		}
	}
	return ""
}

// Held reports whether certfence denied the request's last attempt at an Order.
func Held(request *cmapi.CertificateRequest) bool { return HeldFor(request) != "" }

// WokenAt returns the time of the last wake, or zero. cert-manager copies a request's annotations to its Order.
func WokenAt(annotations map[string]string) time.Time {
	at, _ := time.Parse(time.RFC3339Nano, annotations[WakeKey])
	return at
}

// A Hold is what every replica, and the next leader, must know about a held request.
type Hold struct {
	// LookupsFailingSince is set while DNS can neither confirm the hold nor end it.
	LookupsFailingSince time.Time `json:"lookupsFailingSince,omitzero"`

	// Cleared counts the request's Orders that were deleted as stuck. Order and Reason are those of the last.
	Cleared int            `json:"cleared,omitempty"`
	Order   types.UID      `json:"order,omitempty"`
	Reason  finding.Reason `json:"reason,omitempty"`
	// RetryAt is set while the next Order is held even for an unsure Fail. From that time the leader may unset it.
	RetryAt time.Time `json:"retryAt,omitzero"`
}

// ReadHold returns the zero Hold if there is no request, or its annotation is missing or damaged.
func ReadHold(request *cmapi.CertificateRequest) (hold Hold) {
	if request == nil || request.Annotations[HoldKey] == "" {
		return Hold{}
	}
	if err := json.Unmarshal([]byte(request.Annotations[HoldKey]), &hold); err != nil {
		return Hold{}
	}
	return hold
}

// AwaitsRetry reports whether the last Order was cleared, and the leader has not yet let another through.
func (h Hold) AwaitsRetry() bool { return !h.RetryAt.IsZero() }

// Annotations returns the Hold by its key. That of the zero Hold is empty.
func (h Hold) Annotations() map[string]string {
	if h == (Hold{}) {
		return map[string]string{HoldKey: ""}
	}
	h.LookupsFailingSince = h.LookupsFailingSince.UTC().Truncate(time.Second)
	h.RetryAt = h.RetryAt.UTC().Truncate(time.Second)
	encoded, _ := json.Marshal(h) // plain data always encodes
	return map[string]string{HoldKey: string(encoded)}
}
