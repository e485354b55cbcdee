package scan

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

func writerOf(e *diagnosis.Examination, cert *cmapi.Certificate) writer {
	switch {
	case e.Cluster.Role == policy.Member && e.Fleet.Sends(e.Cluster, cmapi.CertificateKind, cert):
		return karmada
	case e.MadeByShim(cert):
		return shim
	default:
		return other
	}
}

func describeCertificates(e *diagnosis.Examination) []certificate {
	certs := make([]certificate, len(e.Cluster.Certificates))
	for i, cert := range e.Cluster.Certificates {
		certs[i] = certificate{
			Cluster: e.Cluster.Name, Namespace: cert.Namespace, Name: cert.Name,
			Hostnames: append([]string{}, certmanager.Names(cert)...), Ready: history.Ready(cert),
			NotAfter: notAfter(cert), WrittenBy: writerOf(e, cert),
		}
	}
	return certs
}

func notAfter(cert *cmapi.Certificate) *time.Time {
	if cert.Status.NotAfter == nil {
		return nil
	}
	return new(cert.Status.NotAfter.UTC())
}

// count leaves the stuck Challenges to addStuck.
func count(e *diagnosis.Examination, certs []certificate, cases []*diagnosis.Case) *Counts {
	counts := &Counts{Certificates: len(certs), WrittenBy: map[writer]int{}}
	for _, cert := range certs {
		counts.WrittenBy[cert.WrittenBy]++
		if cert.Ready {
			counts.Ready++
		}
	}
	for _, c := range cases {
		if c.Certificate.Name != "" {
			counts.Actions.add(c.Enforcement)
		}
	}
	if last := lastValidOrder(e.Cluster); !last.IsZero() {
		counts.LastValidOrder = new(last.UTC())
	}
	return counts
}

func (a *actions) add(e diagnosis.Enforcement) {
	switch e.Action {
	case policy.Reject:
		a.Reject++
	case policy.Hold:
		a.Hold++
	case policy.Redirect:
		a.Redirect++
	case policy.Allow:
	}
	if e.Enforced {
		a.Enforced++
	}
	if e.Exempt {
		a.Exempt++
	}
}

func (c *Counts) addStuck(findings []*entry) {
	for _, f := range findings {
		if f.problem == stuckChallenge {
			c.StuckChallenges++
			c.SlotsHeld += f.slots
		}
	}
}

// lastValidOrder goes by the request's condition where it can, since an Order records only its start.
func lastValidOrder(c *fleet.Cluster) time.Time {
	times := []time.Time{{}}
	for _, order := range cluster.All[*cmacme.Order](c.Store) {
		if order.Status.State == cmacme.Valid {
			times = append(times, order.CreationTimestamp.Time)
		}
	}
	for _, request := range cluster.All[*cmapi.CertificateRequest](c.Store) {
		valid := slices.ContainsFunc(fleet.Owned[*cmacme.Order](c, request),
			func(o *cmacme.Order) bool { return o.Status.State == cmacme.Valid })
		for _, condition := range request.Status.Conditions {
			issued := condition.Reason == cmapi.CertificateRequestReasonIssued
			if valid && issued && condition.LastTransitionTime != nil {
				times = append(times, condition.LastTransitionTime.Time)
			}
		}
	}
	return slices.MaxFunc(times, time.Time.Compare)
}
