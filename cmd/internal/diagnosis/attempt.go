package diagnosis

import (
	"cmp"
	"context"
	"net/netip"
	"slices"
	"strconv"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// LatestAttempt gathers a Certificate's last request, with its Order and Challenges.
func (e *Examination) LatestAttempt(cert *cmapi.Certificate) history.Issuance {
	c := e.Cluster
	i := history.Issuance{
		Now: e.Now, Certificate: cert, Issuer: c.Store.View().Issuer(certmanager.IssuerOf(cert)),
		Request: e.latestRequest(cert), RequestsKnown: c.Lists(cluster.CertificateRequest, cert.Namespace),
	}
	if i.Request != nil {
		if orders := fleet.Owned[*cmacme.Order](c, i.Request); len(orders) > 0 {
			i.Order = slices.MaxFunc(orders, byAge)
			i.Challenges = fleet.Owned[*cmacme.Challenge](c, i.Order)
		}
	}
	if i.Order == nil && (!i.RequestsKnown || !c.Lists(cluster.Order, cert.Namespace)) {
		i.Challenges = e.ChallengesOf(cert)
	}
	return i
}

// currentAttempt is LatestAttempt, without the request, Order and Challenges of an attempt that is over.
func (e *Examination) currentAttempt(cert *cmapi.Certificate) history.Issuance {
	i := e.LatestAttempt(cert)
	issued := func(c cmapi.CertificateRequestCondition) bool {
		return c.Reason == cmapi.CertificateRequestReasonIssued
	}
	succeeded := i.Request != nil && slices.ContainsFunc(i.Request.Status.Conditions, issued)
	if stored := cert.Status.Revision; stored != nil {
		i.Unstored = succeeded && revisionOf(i.Request) > *stored
	} else {
		i.Unstored = succeeded && !history.Ready(cert)
	}
	if succeeded || (history.Settled(cert) && !history.RenewalOverdue(cert, e.Now)) {
		i.Request, i.Order, i.Challenges = nil, nil, nil
	}
	return i
}

func (e *Examination) latestRequest(cert *cmapi.Certificate) *cmapi.CertificateRequest {
	requests := fleet.Owned[*cmapi.CertificateRequest](e.Cluster, cert)
	if len(requests) == 0 {
		return nil
	}
	return slices.MaxFunc(requests, func(a, b *cmapi.CertificateRequest) int {
		return cmp.Or(cmp.Compare(revisionOf(a), revisionOf(b)), byAge(a, b), cmp.Compare(a.Name, b.Name))
	})
}

// revisionOf is zero for a request that has none.
func revisionOf(request *cmapi.CertificateRequest) int {
	number, _ := strconv.Atoi(request.Annotations[cmapi.CertificateRequestRevisionAnnotationKey])
	return number
}

// byAge puts the oldest first.
func byAge[T metav1.Object](a, b T) int {
	return a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time)
}

// ChallengesOf gives all of a Certificate's Challenges, in order.
func (e *Examination) ChallengesOf(cert *cmapi.Certificate) []*cmacme.Challenge {
	return e.challenges[client.ObjectKeyFromObject(cert)]
}

// A nameAndType is what cert-manager runs one Challenge for at a time.
type nameAndType struct {
	name string
	kind cmacme.ACMEChallengeType
}

// openChallenge gathers what an open Challenge depends on.
func (e *Examination) openChallenge(
	ctx context.Context, challenge *cmacme.Challenge, checks *Checks,
) *history.Challenge {
	open := &history.Challenge{
		Challenge: challenge, Orphaned: e.orphaned(challenge),
		NoneRunning: len(e.running) == 0 && e.Fleet.Namespace == "",
	}
	rival := e.running[nameAndType{challenge.Spec.DNSName, challenge.Spec.Type}]
	if rival != nil && !challenge.Status.Processing {
		open.Rival = &history.Challenge{Challenge: rival, Orphaned: e.orphaned(rival)}
	}
	if !challenge.Status.Processing || !history.Overdue(challenge.CreationTimestamp.Time, e.Now) {
		return open
	}
	open.DNS = e.publicDNS(ctx, challenge, checks.Order.Directory)
	if !e.Cluster.Role.ChecksTopology() {
		return open // no Pod runs on the control plane, and no route is served there
	}
	open.Pods = fleet.Owned[*corev1.Pod](e.Cluster, challenge)
	// Where another controller routes the challenges, the solver's own route proves nothing.
	if checks.Topology.Reason != finding.SolvedExternally {
		open.Routes = fleet.Owned[*gwapi.HTTPRoute](e.Cluster, challenge)
		open.Ingresses, open.IngressesGetAddresses = e.solverIngresses(challenge), e.ingressesGetAddresses
		open.Entrances = e.entrances(ctx, open, checks.Order.Directory)
	}
	return open
}

// orphaned reports whether a Challenge's Order is gone, or has been replaced by that of a later request.
func (e *Examination) orphaned(challenge *cmacme.Challenge) bool {
	c := e.Cluster
	if !c.Lists(cluster.Order, challenge.Namespace) {
		return false
	}
	order := fleet.Controller[*cmacme.Order](c, challenge)
	if order == nil {
		return true
	}
	request := fleet.Controller[*cmapi.CertificateRequest](c, order)
	if request == nil {
		return false
	}
	cert := fleet.Controller[*cmapi.Certificate](c, request)
	return cert != nil && e.latestRequest(cert) != request
}

// solverIngresses are those that cert-manager made for the Challenge, or the one that it edits.
func (e *Examination) solverIngresses(challenge *cmacme.Challenge) []*networkingv1.Ingress {
	if solver := challenge.Spec.Solver.HTTP01; solver != nil && solver.Ingress != nil && solver.Ingress.Name != "" {
		if ingress, _ := e.Cluster.Store.View().Ingress(challenge.Namespace, solver.Ingress.Name); ingress != nil {
			return []*networkingv1.Ingress{ingress}
		}
	}
	return fleet.Owned[*networkingv1.Ingress](e.Cluster, challenge)
}

// entrances are the solver's Ingresses and Gateways that have an address.
func (e *Examination) entrances(
	ctx context.Context, open *history.Challenge, directory string,
) (entrances []history.Entrance) {
	add := func(description string, addresses []string) {
		entrance := history.Entrance{Description: description}
		for _, address := range addresses {
			if addr, err := netip.ParseAddr(address); err == nil {
				entrance.Addresses = append(entrance.Addresses, addr)
			} else {
				entrance.Hostnames = append(entrance.Hostnames, address)
				entrance.Addresses = append(entrance.Addresses, e.lookUpAddresses(ctx, address, directory).Addresses...)
			}
		}
		if len(addresses) > 0 {
			entrances = append(entrances, entrance)
		}
	}
	for _, ingress := range open.Ingresses {
		add("Ingress "+ingress.Namespace+"/"+ingress.Name, ingressAddresses(ingress))
	}
	if route := certmanager.RouteSolver(&open.Spec.Solver); route != nil {
		for _, ref := range route.ParentRefs {
			parent := certmanager.ParentOf(ref, open.Namespace)
			host := certmanager.FindHost(e.Cluster.Store.View(), parent.Kind, parent.Namespace, parent.Name)
			if host != nil && host.Gateway != nil {
				add(host.GatewayRef.String(), gatewayAddresses(host.Gateway))
			}
		}
	}
	return entrances
}
