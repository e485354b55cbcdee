//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/lab"
)

// issueThroughHiddenSolver creates a Certificate whose solver names a missing Gateway. It then stands in for
// an operator's own controller, which certfence cannot see: it copies the solver's routes to a Gateway that works.
func (s *solvingSite) issueThroughHiddenSolver(t *testing.T) *cmapi.Certificate {
	t.Helper()
	certificate, _ := s.certificateAt(t, lab.EdgeAddress)
	issuer := s.lab.CA.Issuer(certificate.Namespace, "hidden", lab.GatewaySolver("edge", "missing"))
	create(t, s.Cluster, issuer)
	eventually(t, s.IssuerReady(issuer))
	certificate.Spec.IssuerRef = lab.IssuerRef(issuer)
	create(t, s.Cluster, certificate)

	var copying sync.WaitGroup
	t.Cleanup(copying.Wait)
	copying.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := s.copySolverRoutes(ctx, certificate.Namespace); err != nil && ctx.Err() == nil {
				t.Error(err)
			}
		}, time.Second)
	})
	return certificate
}

func (s *solvingSite) copySolverRoutes(ctx context.Context, namespace string) error {
	var routes gatewayv1.HTTPRouteList
	err := s.List(ctx, &routes, client.InNamespace(namespace), client.HasLabels{cmacme.SolverIdentificationLabelKey})
	for _, route := range routes.Items {
		hidden := &gatewayv1.HTTPRoute{ObjectMeta: lab.Meta(namespace, "hidden-"+route.Name), Spec: route.Spec}
		hidden.OwnerReferences = route.OwnerReferences
		hidden.Spec.ParentRefs = s.issuer.Spec.ACME.Solvers[0].HTTP01.GatewayHTTPRoute.ParentRefs
		err = errors.Join(err, s.Ensure(ctx, hidden))
	}
	return err
}

// contradictions checks the count in the metrics and in the published status.
func (s *solvingSite) contradictions(certfence *lab.Certfence, want int) lab.Check {
	return func(ctx context.Context) error {
		var published stored.Status
		configMap := &corev1.ConfigMap{ObjectMeta: lab.Meta(lab.CertfenceNamespace, stored.StatusConfigMap)}
		metrics, metricsErr := certfence.Metrics(ctx)
		if err := errors.Join(metricsErr, s.Has(configMap)(ctx)); err != nil {
			return err
		}
		if err := json.Unmarshal([]byte(configMap.Data[stored.StatusKey]), &published); err != nil {
			return err
		}
		if counted := metrics.Sum("certfence_certificates_contradicted", nil); counted != float64(want) || published.Contradicted != want {
			return fmt.Errorf("the metric counts %v contradictions and the status %d, want %d", counted, published.Contradicted, want)
		}
		return nil
	}
}

// runbookCommand gives the arguments of the first kubectl command in an alert's entry.
func runbookCommand(t *testing.T, alert string) []string {
	t.Helper()
	runbook, err := os.ReadFile(repositoryFile(t, "docs/runbook.md"))
	must(t, err)
	_, entry, _ := strings.Cut(string(runbook), "\n## "+alert+"\n")
	_, command, _ := strings.Cut(entry, "\nkubectl ")
	command, _, _ = strings.Cut(command, "\n")
	plain, quoted, _ := strings.Cut(command, "'")
	args := strings.Fields(plain)
	args[len(args)-1] += strings.TrimSuffix(quoted, "'")
	return args
}
