package engine_test

import (
	"fmt"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
)

func TestControlPlaneIssuersCoverEveryCertificate(t *testing.T) {
	const (
		reserved = `topology: {controlPlaneIssuers: [ClusterIssuer/acme]}`
		noACME   = `ClusterIssuer {metadata: {name: acme}, spec: {selfSigned: {}}}`
		rejected = "Fail/IssuedByControlPlane reject"
		held     = "Fail/IssuedByControlPlane hold"
	)
	byOperator := func(s *engine.Subject) {
		s.Certificate.ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "operator"}}
	}
	temporary := func(s *engine.Subject) {
		byOperator(s)
		s.Certificate.Annotations = map[string]string{cmapi.IssueTemporaryCertificateAnnotation: "true"}
	}
	var siblings []string
	for i := range 30 {
		siblings = append(siblings, httpsListener(fmt.Sprintf("s%d.example.com", i), fmt.Sprint("s", i)))
	}
	checkRows(t, map[string]row{
		"an Ingress's":  {world{objects: []string{ownerIngress("web", "", "")}, policy: reserved}, rejected, ""},
		"an operator's": {world{policy: reserved, edit: byOperator}, held, "not rejected, since no shim made it"},
		"at its Order":  {world{policy: reserved, edit: byOperator, stage: certmanager.OrderCreate}, held, ""},
		"with no Order": {world{objects: []string{noACME}, policy: reserved}, rejected, ""},
		"under hold":    {world{objects: []string{noACME}, policy: `topology: {action: hold, controlPlaneIssuers: [ClusterIssuer/acme]}`}, held, ""},
		"beside an exempt sibling": {world{objects: []string{noACME, ownerGateway(fromKarmada, siblings...)}, policy: reserved + "\nexemptions: [{hostnames: [s29.example.com]}]"},
			held, "would also stop Certificate s29"},
		"a temporary certificate": {world{policy: reserved, edit: temporary}, held, ""},
		"and no Order":            {world{objects: []string{noACME}, policy: reserved, edit: temporary}, "Fail/IssuedByControlPlane allow", "would withhold the temporary certificate"},

		"any other Fail of an operator's": {world{policy: `topology: {scope: all}`, edit: byOperator}, "Fail/GatewayNotFound hold", "no shim made it"},
		"a copy, with no Order":           {world{objects: []string{noACME, karmadaSecret}}, "Fail/SecretPropagated hold", ""},
	})
}
