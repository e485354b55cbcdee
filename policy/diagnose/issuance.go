package diagnose

import (
	"cmp"
	"slices"
	"strconv"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// An Issuance is a Certificate with cert-manager's latest attempt at it. All but the Certificate may be missing.
type Issuance struct {
	*Pass
	Certificate *cmapi.Certificate
	Issuer      cmapi.GenericIssuer
	Request     *cmapi.CertificateRequest
	Order       *cmacme.Order
	// Challenges are the Order's.
	Challenges []*cmacme.Challenge
	// Unstored is true if a request has been signed, and the Certificate has not taken up the result.
	Unstored bool
	// Open is the unfinished Challenge to diagnose, or nil to diagnose the Certificate alone.
	Open *Challenge

	checks *Checks
}

// LatestIssuance gathers a Certificate's last request, with its Order and Challenges.
func (p *Pass) LatestIssuance(cert *cmapi.Certificate) *Issuance {
	view := p.View()
	i := &Issuance{
		Pass: p, Certificate: cert, Issuer: p.View().Issuer(certmanager.IssuerOf(cert)), Request: p.latestRequest(cert),
	}
	if i.Request != nil {
		if orders := cluster.Owned[*cmacme.Order](view, i.Request); len(orders) > 0 {
			i.Order = slices.MaxFunc(orders, byAge)
			i.Challenges = cluster.Owned[*cmacme.Challenge](view, i.Order)
		}
	}
	if i.Order == nil && (!i.sees(cluster.CertificateRequest) || !i.sees(cluster.Order)) {
		i.Challenges = p.ChallengesOf(cert)
	}
	return i
}

// sees reports whether a missing object of the kind, in the Certificate's namespace, really does not exist.
func (i *Issuance) sees(kind cluster.Kind) bool {
	return i.View().Visible(kind, i.Certificate.Namespace)
}

// currentIssuance is LatestIssuance, without the request, Order and Challenges of an attempt that is over.
func (p *Pass) currentIssuance(cert *cmapi.Certificate, checks *Checks) *Issuance {
	i := p.LatestIssuance(cert)
	i.checks = checks
	succeeded := i.requestCondition(cmapi.CertificateRequestConditionReady).Reason == cmapi.CertificateRequestReasonIssued
	if stored := cert.Status.Revision; stored != nil {
		i.Unstored = succeeded && revisionOf(i.Request) > *stored
	} else {
		i.Unstored = succeeded && !certmanager.Ready(cert)
	}
	if succeeded || (Settled(cert) && !pastRenewal(cert, p.Now)) {
		i.Request, i.Order, i.Challenges = nil, nil, nil
	}
	return i
}

func (p *Pass) latestRequest(cert *cmapi.Certificate) *cmapi.CertificateRequest {
	requests := cluster.Owned[*cmapi.CertificateRequest](p.View(), cert)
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

func (i *Issuance) describeIssuer() string {
	return certmanager.DescribeIssuer(certmanager.IssuerOf(i.Certificate))
}
