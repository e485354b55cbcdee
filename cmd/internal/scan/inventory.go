package scan

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/issuance"
)

func (e examination) writerOf(cert *cmapi.Certificate) writer {
	switch {
	case e.cluster.Role == policy.Member && e.Fleet.Sends(e.cluster, cmapi.CertificateKind, cert):
		return karmada
	case issuance.MadeByShim(cert, e.cluster.Store.View()):
		return shim
	default:
		return other
	}
}

func (e examination) describeCertificates() (certs []certificate) {
	for _, cert := range e.cluster.Certificates {
		described := certificate{
			Cluster: e.cluster.Name, Namespace: cert.Namespace, Name: cert.Name,
			Hostnames: append([]string{}, issuance.Names(cert)...), Ready: diagnosis.Ready(cert), WrittenBy: e.writerOf(cert),
		}
		if cert.Status.NotAfter != nil {
			described.NotAfter = new(cert.Status.NotAfter.UTC())
		}
		certs = append(certs, described)
	}
	return certs
}

func (e examination) count(certs []certificate, stuck []finding) *Counts {
	counts := &Counts{Certificates: len(certs), StuckChallenges: len(stuck), SlotsHeld: slotsHeld(stuck), WrittenBy: map[writer]int{}}
	for _, cert := range certs {
		counts.WrittenBy[cert.WrittenBy]++
		if cert.Ready {
			counts.Ready++
		}
	}
	if last := e.lastValidOrder(); !last.IsZero() {
		counts.LastValidOrder = new(last.UTC())
	}
	return counts
}

// lastValidOrder goes by the request's condition where it can, since an Order records only its start.
func (e examination) lastValidOrder() time.Time {
	times := []time.Time{{}}
	for _, order := range cluster.All[*cmacme.Order](e.cluster.Store) {
		if order.Status.State == cmacme.Valid {
			times = append(times, order.CreationTimestamp.Time)
		}
	}
	for _, request := range cluster.All[*cmapi.CertificateRequest](e.cluster.Store) {
		valid := slices.ContainsFunc(fleet.Owned[*cmacme.Order](e.cluster, request), func(o *cmacme.Order) bool { return o.Status.State == cmacme.Valid })
		for _, condition := range request.Status.Conditions {
			if valid && condition.Reason == cmapi.CertificateRequestReasonIssued && condition.LastTransitionTime != nil {
				times = append(times, condition.LastTransitionTime.Time)
			}
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
