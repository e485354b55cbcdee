//go:build integration

package config

import (
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var installs = []string{"member", "standalone", "control-plane/host", "control-plane/karmada"}

type manifests []*unstructured.Unstructured

func decode(t *testing.T, text string) manifests {
	t.Helper()
	var objects manifests
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var object *unstructured.Unstructured
		err := decoder.Decode(&object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		must(t, err)
		if object != nil {
			objects = append(objects, object)
		}
	}
}

func kustomize(t *testing.T, name string) manifests {
	t.Helper()
	return decode(t, run(t, "kubectl", "kustomize", root+"/config/"+name))
}

func only[T any](t *testing.T, objects manifests, kind string) *T {
	t.Helper()
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool { return o.GetKind() != kind })
	if len(objects) != 1 {
		t.Fatalf("got %d objects of kind %s, want one", len(objects), kind)
	}
	typed := new(T)
	must(t, runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(objects[0].Object, typed, true))
	return typed
}

func TestPlainInstallsMatchTheChart(t *testing.T) {
	fresh := t.TempDir()
	if output, err := exec.Command(root+"/config/generate.sh", root+"/bin/helm", fresh).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	for _, name := range installs {
		file := filepath.Join(name, "manifests.yaml")
		if diff := cmp.Diff(readFile(t, filepath.Join(fresh, file)), readFile(t, filepath.Join(root, "config", file))); diff != "" {
			t.Errorf("config/%s is stale: run make generate\n%s", file, diff)
		}
	}
	run(t, "helm", "lint", "--strict", chart)
}

func TestChartRefusesMistakes(t *testing.T) {
	for args, want := range map[string]string{
		"--set role=hub":                          "/role",
		"--set replica=3":                         "replica",
		"--set timeoutSeconds=10":                 "/timeoutSeconds",
		"--set ports.webhook=443":                 "/ports/webhook",
		"--set ports.webhook=8080":                "must all differ",
		"--set policy.pause=true":                 "pause",
		"--set role=control-plane":                "set controlPlane.part",
		"--set controlPlane.part=host":            "needs role control-plane",
		"--set tls.secretName=own":                "would not trust",
		"--set tls.caBundle=pem":                  "needs tls.secretName",
		"--set controlPlane.url=http://127.0.0.1": "/controlPlane/url",

		"--set hostNetwork=true,ports.webhook=10250":                                "is the kubelet's",
		"--set role=control-plane,controlPlane.part=host,policy.paused=true":        "set policy on the karmada part",
		"--set role=member --api-versions work.karmada.io/v1alpha2/ResourceBinding": "this is a Karmada API server",
	} {
		_, err := try("helm", append([]string{"template", chart}, strings.Fields(args)...)...)
		if err == nil {
			t.Errorf("%s was accepted", args)
		} else if _, output, _ := strings.Cut(err.Error(), "\n"); !strings.Contains(output, want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestEveryOptionRendersValidObjects(t *testing.T) {
	for _, role := range []string{"role=member", "role=control-plane,controlPlane.part=host,policy=null", "role=control-plane,controlPlane.part=karmada"} {
		objects := decode(t, run(t, "helm", "template", chart, "-n", namespace, "-f", "testdata/all-values.yaml", "--set", role))
		for _, object := range objects {
			// The Prometheus Operator's CRDs are not here.
			if object.GroupVersionKind().Group == "monitoring.coreos.com" {
				continue
			}
			if err := admin.Create(t.Context(), object.DeepCopy(), client.DryRunAll, client.FieldValidation(metav1.FieldValidationStrict)); err != nil {
				t.Errorf("%s: %s: %v", role, object.GetKind(), err)
			}
		}
		if !strings.HasSuffix(role, "karmada") {
			must(t, admitPod(t, only[appsv1.Deployment](t, objects, "Deployment")))
		}
	}
}

func admitPod(t *testing.T, deployment *appsv1.Deployment) error {
	t.Helper()
	pod := &corev1.Pod{ObjectMeta: deployment.ObjectMeta, Spec: deployment.Spec.Template.Spec}
	return admin.Create(t.Context(), pod, client.DryRunAll)
}

func TestPodsAreRestricted(t *testing.T) {
	for _, name := range []string{"member", "standalone", "control-plane/host"} {
		objects := kustomize(t, name)
		if level := only[corev1.Namespace](t, objects, "Namespace").Labels["pod-security.kubernetes.io/enforce"]; level != "restricted" {
			t.Errorf("%s: the namespace enforces %q", name, level)
		}
		deployment := only[appsv1.Deployment](t, objects, "Deployment")
		if err := admitPod(t, deployment); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		deployment.Spec.Template.Spec.SecurityContext = nil
		if err := admitPod(t, deployment); err == nil || !strings.Contains(err.Error(), "restricted") {
			t.Errorf("%s: the API server is not checking: a pod with no security context got %v", name, err)
		}
	}
}

func renderDeployment(t *testing.T, values string) *appsv1.Deployment {
	t.Helper()
	return only[appsv1.Deployment](t, decode(t, run(t, "helm", "template", chart, "-n", namespace, "--set", values)), "Deployment")
}

func TestPortsReachTheFlagsAndTheContainer(t *testing.T) {
	for values, want := range map[string][]int32{
		"ports.webhook=10250":                    {10250, 8080, 8081},
		"ports.metrics=10271,ports.health=10272": {9443, 10271, 10272},
		// As after an upgrade with --reuse-values from a chart that had no ports.
		"ports=null": {9443, 8080, 8081},
	} {
		container := renderDeployment(t, values).Spec.Template.Spec.Containers[0]
		for i, flag := range []string{"webhook", "metrics", "health-probe"} {
			arg := fmt.Sprintf("--%s-bind-address=:%d", flag, want[i])
			if container.Ports[i].ContainerPort != want[i] || !slices.Contains(container.Args, arg) {
				t.Errorf("%s: want %s, got %v and %q", values, arg, container.Ports[i], container.Args)
			}
		}
	}
}

func TestHostNetworkPodsCanBeReplaced(t *testing.T) {
	spec := renderDeployment(t, "hostNetwork=true").Spec
	if pod := spec.Template.Spec; !pod.HostNetwork || pod.DNSPolicy != corev1.DNSClusterFirstWithHostNet {
		t.Errorf("got hostNetwork %t and dnsPolicy %q", pod.HostNetwork, pod.DNSPolicy)
	}
	if update := spec.Strategy.RollingUpdate; update.MaxUnavailable.IntValue() != 1 {
		t.Errorf("with as many replicas as nodes, this rollout never starts: %v", update)
	}
}

func TestTheRuntimeKnowsTheMemoryLimit(t *testing.T) {
	env := renderDeployment(t, "resources.limits.memory=1Gi").Spec.Template.Spec.Containers[0].Env
	if len(env) != 1 || env[0].Name != "GOMEMLIMIT" || env[0].ValueFrom.ResourceFieldRef.Resource != "limits.memory" {
		t.Errorf("got %v", env)
	}
	if env := renderDeployment(t, "resources.limits=null").Spec.Template.Spec.Containers[0].Env; len(env) != 0 {
		t.Errorf("with no limit, got %v", env)
	}
}
