package certmanager_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

func deployment(image string, args ...string) *appsv1.Deployment {
	d := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Namespace: "certs", Name: "cert-manager", CreationTimestamp: metav1.Unix(1, 0)},
	}
	d.Spec.Template.Spec = corev1.PodSpec{
		Containers: []corev1.Container{{Image: "sidecar:v9.9.9"}, {Image: image, Args: args}},
		Volumes:    []corev1.Volume{{VolumeSource: corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{}}}},
	}
	return d
}

func TestReadController(t *testing.T) {
	const listenerSets = "--enable-gateway-api --enable-gateway-api-listenerset"
	for name, test := range map[string]struct{ version, args, config, want string }{
		"defaults": {
			want: "known=true gateways=false listenerSets=false slots=60 secrets=kube-system backoff=1h0m0s..32h0m0s",
		},
		"the chart's flags":        {args: "--v=2 --cluster-resource-namespace=$(POD_NAMESPACE)", want: "secrets=certs"},
		"a value after its flag":   {args: "--unknown 1 --max-concurrent-challenges 5", want: "known=true slots=5"},
		"Gateways":                 {args: "--enable-gateway-api", want: "gateways=true listenerSets=false"},
		"the gate alone":           {args: "--feature-gates=ExperimentalGatewayAPISupport=true", want: "gateways=false"},
		"ListenerSets, no gate":    {args: listenerSets, want: "listenerSets=false"},
		"ListenerSets":             {args: listenerSets + " --feature-gates=A=false,ListenerSets=true", want: "listenerSets=true"},
		"no approver":              {args: "--controllers=*,-certificaterequests-approver", want: "approver=false shim=true"},
		"only exclusions":          {args: "--controllers=-ingress-shim", want: "approver=true shim=false"},
		"only inclusions":          {args: "--controllers=ingress-shim", want: "approver=false shim=true"},
		"a variable that is unset": {args: "--max-concurrent-challenges=$(SLOTS)", want: "known=false"},
		"a config that is hidden":  {args: "--config=/etc/config.yaml", want: "known=false gateways=true slots=60"},
		"the gate alone, in 1.14": {
			version: "v1.14.5", args: "--feature-gates=ExperimentalGatewayAPISupport=true", want: "gateways=true",
		},
		"a config of 1.20": {
			version: "v1.20.2", args: "--config=/etc/config.yaml", want: "gateways=true listenerSets=true",
			config: "{enableGatewayAPI: true, enableGatewayAPIListenerSet: true, featureGates: {ListenerSets: true}}",
		},
		"flags override the config": {
			args: "--config=/etc/config.yaml --max-concurrent-challenges=5 --default-issuer-kind=ClusterIssuer",
			config: "{gatewayAPI: {enabled: true}, maxConcurrentChallenges: 9, ingressShimConfig: {defaultIssuerName: acme}," +
				" certificateRequestMinimumBackoffDuration: 10m, certificateRequestMaximumBackoffDuration: 3h}",
			want: "gateways=true slots=5 issuer=ClusterIssuer/acme backoff=10m0s..3h0m0s",
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := deployment("jetstack/cert-manager-controller:"+cmp.Or(test.version, "v1.21.3"), strings.Fields(test.args)...)
			found := certmanager.ControllerProgram.Find([]*appsv1.Deployment{d}, nil)
			c := certmanager.ReadController(found[0], func(_, _, key string) string {
				return map[string]string{"config.yaml": test.config}[key]
			})
			got := fmt.Sprintf("known=%t gateways=%t listenerSets=%t approver=%t shim=%t slots=%d secrets=%s "+
				"issuer=%s/%s backoff=%s..%s ", c.Known, !c.Ignores("Gateway"), !c.Ignores("ListenerSet"),
				!c.Disables("certificaterequests-approver"), !c.Disables("ingress-shim"), c.Slots,
				c.ClusterResourceNamespace, c.DefaultIssuer.Kind, c.DefaultIssuer.Name, c.Backoff(1), c.Backoff(1000))
			for want := range strings.FieldsSeq(test.want) {
				if !strings.Contains(got, want+" ") {
					t.Errorf("want %s in %s", want, got)
				}
			}
		})
	}
}

func TestFind(t *testing.T) {
	claimed := map[string]string{"clusterpropagationpolicy.karmada.io/name": "addons"}
	for name, test := range map[string]struct {
		image  string
		change func(*appsv1.Deployment)
		want   string
	}{
		"a mirror, with a digest": {image: "mirror:5000/cert-manager-controller:v1.18.2@sha256:00", want: "1.18.2 down"},
		"a DNS webhook":           {image: "vendor/cert-manager-webhook-example:v1.0.0"},
		"ready": {
			change: func(d *appsv1.Deployment) { d.Status.ReadyReplicas = 1 }, want: "1.21.3 up",
		},
		"a manifest": {
			change: func(d *appsv1.Deployment) { d.CreationTimestamp = metav1.Time{} }, want: "1.21.3 up",
		},
		"a version only in the label": {
			image: "cert-manager-controller@sha256:00", want: "1.17.2 down",
			change: func(d *appsv1.Deployment) { d.Labels = map[string]string{"app.kubernetes.io/version": "v1.17.2"} },
		},
		"Karmada's template": {change: func(d *appsv1.Deployment) { d.Annotations = claimed }},
		"a member's copy of it": {
			want: "1.21.3 down",
			change: func(d *appsv1.Deployment) {
				d.Annotations = map[string]string{"clusterpropagationpolicy.karmada.io/name": "addons", "work.karmada.io/name": "w"}
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := deployment(cmp.Or(test.image, "cert-manager-controller:v1.21.3"))
			if test.change != nil {
				test.change(d)
			}
			got := ""
			for _, w := range certmanager.ControllerProgram.Find([]*appsv1.Deployment{d}, nil) {
				got += w.Version.String() + map[bool]string{true: " down", false: " up"}[w.Down()]
			}
			if got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
