package explain

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
)

// assumedCertificate shows what would happen if someone asked for the name.
func (t *tracer) assumedCertificate(ctx context.Context, c *fleet.Cluster) (*link, error) {
	l := (&link{Kind: cmapi.CertificateKind, State: "none"}).judged(diagnosis.Find(policy.Warn, diagnosis.NoCertificate,
		"no Certificate or annotated Gateway asks for %s; this is what a request would meet", t.hostname))
	cert := &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(t.Fleet.Namespace, metav1.NamespaceDefault)},
		Spec: cmapi.CertificateSpec{
			DNSNames:  []string{t.hostname},
			IssuerRef: cmmeta.IssuerReference{Kind: cmapi.ClusterIssuerKind, Name: cmp.Or(t.assumedIssuer, mostUsedIssuer(c))},
		},
	}
	switch {
	case cert.Spec.IssuerRef.Name == "":
		return l.add(t.dns(ctx, c, t.plainOrder(), t.hostname)...), nil
	case c.Store.View().Issuer(issuance.IssuerOf(cert)) == nil:
		return nil, fmt.Errorf("%s has no ClusterIssuer %q", c.Name, t.assumedIssuer)
	default:
		return l.add(t.prospects(ctx, c, cert, nil)...), nil
	}
}

func mostUsedIssuer(c *fleet.Cluster) (name string) {
	uses, most := map[policy.IssuerID]int{}, -1
	for _, cert := range c.Certificates {
		uses[issuance.IssuerOf(cert)]++
	}
	for _, issuer := range judge.Sorted[*cmapi.ClusterIssuer](c.Store) {
		if count := uses[policy.IssuerID{Kind: cmapi.ClusterIssuerKind, Name: issuer.Name}]; issuer.Spec.ACME != nil && count > most {
			name, most = issuer.Name, count
		}
	}
	return name
}

func (t *tracer) plainOrder() preflight.Order {
	name := preflight.Name{Value: t.hostname, Method: preflight.HTTP01}
	if strings.HasPrefix(t.hostname, "*.") {
		name.Method = preflight.DNS01
	}
	return preflight.Order{Names: []preflight.Name{name}}
}
