package certmanager_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/certmanager"
)

func TestCopierOf(t *testing.T) {
	const (
		karmada  = `annotations: {work.karmada.io/name: w}`
		external = `labels: {reconcile.external-secrets.io/managed: "true"}`

		byCopier      = `{manager: copier, fieldsV1: {"f:data": {"f:tls.crt": {}, "f:tls.key": {}}}}`
		byCertManager = `{manager: cert-manager-certificates-issuing, fieldsV1: {"f:data": {"f:tls.crt": {}}}}`
		otherKeys     = `{manager: copier, fieldsV1: {"f:data": {"f:password": {}}}}`
	)
	certain := func(name string) certmanager.Copier { return certmanager.Copier{Name: name, Certain: true} }
	wildcard := types.NamespacedName{Namespace: "edge", Name: "wildcard"}

	for metadata, want := range map[string]certmanager.Copier{
		`managedFields: [` + byCopier + `]`:                                         {},
		`annotations: {reflector.v1.k8s.emberstack.com/reflection-allowed: "true"}`: {},
		`annotations: {replicator.v1.mittwald.de/replicate-to: shop}`:               {},

		karmada:                   certain("Karmada"),
		karmada + `, ` + external: certain("Karmada"),
		karmada + `, managedFields: [` + otherKeys + `]`:                       certain("Karmada"),
		karmada + `, managedFields: [` + byCopier + `,` + byCertManager + `]`:  certain("Karmada"),
		karmada + `, managedFields: [` + otherKeys + `,` + byCertManager + `]`: {},

		external: {Name: "External Secrets"},
		external + `, managedFields: [{manager: copier}]`:                       {Name: "External Secrets"},
		external + `, managedFields: [` + byCopier + `]`:                        certain("External Secrets"),
		external + `, managedFields: [` + otherKeys + `]`:                       {},
		external + `, managedFields: [` + otherKeys + `,` + byCertManager + `]`: {},

		`ownerReferences: [{kind: AppliedWork}], managedFields: [{manager: a, fieldsV1: {"f:stringData": {"f:tls.crt": {}}}}]`: certain("KubeFleet"),

		`annotations: {reflector.v1.k8s.emberstack.com/reflects: edge/wildcard}`:                                                              {Name: "reflector", Source: wildcard},
		`labels: {generate.kyverno.io/policy-name: p, generate.kyverno.io/source-namespace: edge, generate.kyverno.io/source-name: wildcard}`: {Name: "Kyverno", Source: wildcard},
	} {
		var secret corev1.Secret
		if err := yaml.UnmarshalStrict([]byte(`metadata: {`+metadata+`}`), &secret); err != nil {
			t.Fatal(err)
		}
		if got, found := certmanager.CopierOf(&secret); got != want || found != (want.Name != "") {
			t.Errorf("%s: got %+v and %t, want %+v", metadata, got, found, want)
		}
	}
}
