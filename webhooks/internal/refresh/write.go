package refresh

import (
	"context"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/webhooks/internal/annotate"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/stamp"
)

// write puts a stamp on the version of the Certificate that was judged. The zero Stamp removes it.
func (r *Refresher) write(ctx context.Context, cert *cmapi.Certificate, wanted stamp.Stamp) error {
	if stamp.On(cert.Annotations) == wanted {
		return nil
	}
	return annotate.Object(ctx, r.Client, cert, wanted.Annotations())
}

// announce reports a changed verdict. A first one that shows no fault makes no
// Event, or an install would make one for every Certificate.
func (r *Refresher) announce(cert *cmapi.Certificate, before policy.Verdict, finding policy.Finding, now time.Time) {
	r.Auditor.Log.Info("verdict changed", "namespace", cert.Namespace, "certificate", cert.Name,
		"before", policy.Printable(string(before), 20), "verdict", finding.Verdict, "reason", finding.Reason, "message", finding.Message)
	event := audit.Event{
		Regarding: audit.Reference(cert), Type: corev1.EventTypeNormal, Action: "Refresh",
		Reason: string(finding.Reason), Note: finding.String(),
	}
	if finding.Verdict.WorseThan(policy.Unknown) {
		event.Type = corev1.EventTypeWarning
		// The dates come first, since a long note loses its end.
		event.Note = deadlines(cert, now) + event.Note
	} else if before == "" {
		return
	}
	r.Auditor.Events.Record(event)
}

func deadlines(cert *cmapi.Certificate, now time.Time) string {
	renewal, expiry := cert.Status.RenewalTime, cert.Status.NotAfter
	switch {
	case expiry == nil || !issuance.Serving(cert, now):
		return ""
	case renewal == nil:
		return fmt.Sprintf("the serving certificate expires on %s, and its renewal is at risk: ", expiry.UTC().Format(time.RFC3339))
	default:
		return fmt.Sprintf("the serving certificate is due for renewal on %s and expires on %s; the renewal is at risk: ",
			renewal.UTC().Format(time.RFC3339), expiry.UTC().Format(time.RFC3339))
	}
}
