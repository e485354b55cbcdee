package diagnose

import (
	"fmt"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// restoreLabel marks what Velero has restored.
const restoreLabel = "velero.io/restore-name"

// requestBlocked finds a CertificateRequest that keeps cert-manager from making or using the next one.
// It names a request after the Certificate and the revision, and deletes only those that the Certificate owns.
func requestBlocked(i *Issuance) finding.Finding {
	cert, view := i.Certificate, i.View()
	next := ptr.Deref(cert.Status.Revision, 0) + 1
	var own []string
	for _, request := range cluster.Owned[*cmapi.CertificateRequest](view, cert) {
		if revisionOf(request) == next {
			own = append(own, request.Name)
		}
	}
	if len(own) > 1 && i.Stuck() && i.Open == nil {
		return finding.RequestBlocked.Because("CertificateRequests %s are all for revision %d, "+
			"and cert-manager waits until there is one; delete all but one, and if more appear, restart cert-manager "+
			"and check that it runs only once and that the API server keeps up", finding.Abridge(own, 3), next)
	}
	other := cluster.Get[*cmapi.CertificateRequest](view, cert.Namespace, fmt.Sprintf("%s-%d", cert.Name, next))
	if other == nil || metav1.IsControlledBy(other, cert) || i.Request != nil || i.Open != nil ||
		!overdue(cert.CreationTimestamp.Time, i.Now) { // the garbage collector may yet remove it
		return finding.Finding{}
	}
	origin := "belongs to no Certificate, or to a deleted one"
	if restore := other.Labels[restoreLabel]; restore != "" {
		origin = "was restored without its owner (Velero's restore " + restore + ")"
	}
	f := finding.RequestBlocked.Because("CertificateRequest %s/%s %s, and has the name that the next request needs; "+
		"delete it, and leave CertificateRequests out of backups", other.Namespace, other.Name, origin)
	if !Issuing(cert) {
		return f.Likely() // it blocks the next renewal
	}
	return f
}
