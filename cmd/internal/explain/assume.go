package explain

import (
	"cmp"
	"fmt"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// assumedCertificate shows what would happen if someone asked for the name.
func (t *tracer) assumedCertificate() (*drawing, error) {
	cert := &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: cmp.Or(t.Namespace, metav1.NamespaceDefault)},
		Spec: cmapi.CertificateSpec{
			DNSNames: []string{t.hostname},
			IssuerRef: cmmeta.IssuerReference{
				Kind: cmapi.ClusterIssuerKind, Name: cmp.Or(t.assumedIssuer, t.mostUsedIssuer()),
			},
		},
	}
	issuer := t.View().Issuer(certmanager.IssuerOf(cert))
	missing := issuer == nil && t.View().Visible(cluster.ClusterIssuer, "")
	if t.assumedIssuer != "" && missing {
		return nil, fmt.Errorf("%s has no ClusterIssuer %q", t.ClusterName, t.assumedIssuer)
	}
	root := &link{Kind: cmapi.CertificateKind, State: "none"}
	root.showing(finding.NoCertificate.Because(
		"no Certificate or annotated Gateway or Ingress asks for %s; this is what a request would meet", t.hostname))
	c := t.Assume(cert)
	d := newDrawing(c, root)
	t.drawDependencies(d, c)
	return d, nil
}

func (t *tracer) mostUsedIssuer() (name string) {
	uses, most := map[policy.IssuerID]int{}, -1
	for _, cert := range cluster.List[*cmapi.Certificate](t.View(), t.Namespace) {
		uses[certmanager.IssuerOf(cert)]++
	}
	for _, issuer := range cluster.List[*cmapi.ClusterIssuer](t.View(), "") {
		count := uses[policy.IssuerID{Kind: cmapi.ClusterIssuerKind, Name: issuer.Name}]
		if issuer.Spec.ACME != nil && count > most {
			name, most = issuer.Name, count
		}
	}
	return name
}
