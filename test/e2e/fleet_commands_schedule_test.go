//go:build e2e

package e2e

import (
	"context"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

func (f *fleet) dumpAndReplay(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "incident")
	f.certfence(t, 0, "dump", folder, "--resolver", f.lab.DNS.Addr())
	if diff := cmp.Diff(f.scan(t, 1), f.scan(t, 1, "-f", folder)); diff != "" {
		t.Errorf("(-live +dump):\n%s", diff)
	}
	if diff := cmp.Diff(f.certfence(t, 0, "fix"), f.certfence(t, 0, "fix", "-f", folder)); diff != "" {
		t.Errorf("fix's plan (-live +dump):\n%s", diff)
	}
	for _, name := range []string{"control-plane.yaml", "clusters/" + f.Member.Name + ".yaml"} {
		text, err := os.ReadFile(filepath.Join(folder, name))
		must(t, err)
		mentions(t, string(text), corev1.TLSCertKey+": ")
		for secret, data := range servingSecrets(t, f.Member) {
			if strings.Contains(string(text), base64.StdEncoding.EncodeToString(data[corev1.TLSPrivateKeyKey])) {
				t.Errorf("%s has the key of %s", name, secret)
			}
		}
	}
}

// scanOnASchedule follows the manual, and then stands in for the kubelet: it runs the CronJob's command with its Secret.
func (f *fleet) scanOnASchedule(t *testing.T) {
	const heading = "Scanning on a schedule"
	r, host := newReader(t, f, "docs/commands.md"), f.Member
	must(t, f.Member.Ensure(t.Context(), lab.Namespace(lab.CertfenceNamespace)))
	tokens, err := f.ControlPlane.StartTokenController(t.Context())
	must(t, err)
	// The namespace has the API server warn of a Pod that the restricted profile would refuse.
	if output := r.follow(t, heading, 0); strings.Contains(output, "Warning") {
		t.Error(output)
	}
	must(t, tokens.Kill(t.Context()))

	job := &batchv1.CronJob{ObjectMeta: lab.Meta("certfence-control-plane", "certfence-scan")}
	must(t, host.Has(job)(t.Context()))
	pod := job.Spec.JobTemplate.Spec.Template.Spec
	container, mounted := pod.Containers[0], &corev1.Secret{ObjectMeta: lab.Meta(job.Namespace, pod.Volumes[0].Secret.SecretName)}
	must(t, host.Has(mounted)(t.Context()))
	if want := "registry.example/certfence:" + strings.TrimSpace(r.run(t, "sed -n 's/^appVersion: //p' config/chart/Chart.yaml")); container.Image != want {
		t.Errorf("the image is %s, want %s", container.Image, want)
	}
	r.write(t, "volume/kubeconfig", string(mounted.Data["kubeconfig"]))
	args := slices.Clone(container.Args[1:])
	for i := range args {
		args[i] = strings.Replace(args[i], container.VolumeMounts[0].MountPath, filepath.Join(r.dir, "volume"), 1)
	}

	want := f.scan(t, 1).causes()
	for i := range want { // the CronJob's kubeconfig has its own name for the control plane
		want[i] = strings.Replace(want[i], " on "+f.ControlPlane.Name, " on karmada", 1)
	}
	scansAllBut := func(hidden string) {
		t.Helper()
		eventually(t, func(context.Context) error {
			got := f.scan(t, 1, args...)
			if !slices.Equal(got.causes(), want) || strings.Join(got.NotLookedAt, "; ") != hidden {
				time.Sleep(time.Second) // a run costs too much to repeat at the usual pace
				return fmt.Errorf("%+v: got %q without %q, want %q without %q", got.Clusters, got.causes(), got.NotLookedAt, want, hidden)
			}
			return nil
		})
	}
	scansAllBut("Secrets, Works on karmada (forbidden); Secrets on member1 (forbidden)")

	account, err := clientcmd.RESTConfigFromKubeConfig(mounted.Data["kubeconfig"])
	must(t, err)
	must(t, f.ControlPlane.Ensure(t.Context(), &corev1.ServiceAccount{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "other")}))
	other, err := f.ControlPlane.ServiceAccountConfig(t.Context(), lab.CertfenceNamespace, "other")
	must(t, err)
	connect := func(config *rest.Config, server string) client.Client {
		config = rest.CopyConfig(config)
		config.Host = server
		c, err := client.New(config, client.Options{Scheme: lab.Scheme, Mapper: f.ControlPlane.RESTMapper()})
		must(t, err)
		return c
	}
	proxy, served := f.ProxyConfig(f.Member).Host, lab.SecretFor(incidentNamespace, "shop1.example.com")
	for what, err := range map[string]error{
		"listing Works":             connect(account, account.Host).List(t.Context(), &workv1alpha1.WorkList{}),
		"getting a Secret":          connect(account, account.Host).Get(t.Context(), client.ObjectKeyFromObject(served), served),
		"getting a member's Secret": connect(account, proxy).Get(t.Context(), client.ObjectKeyFromObject(served), served),
	} {
		if !apierrors.IsForbidden(err) {
			t.Errorf("%s: got %v", what, err)
		}
	}
	if err := connect(other, proxy).List(t.Context(), &corev1.NamespaceList{}); !strings.Contains(fmt.Sprint(err), `cannot get resource "clusters/proxy"`) {
		t.Errorf("another account of the same groups used the proxy: %v", err)
	}

	r.follow(t, heading, 1)
	scansAllBut("Works on karmada (forbidden)")

	r.run(t, "kubectl config use-context karmada")
	output, _ := r.try(t, strings.Replace(r.snippet(t, "Dumps", 0), "\n", " --resolver "+f.lab.DNS.Addr()+"\n", 1))
	mentions(t, output, "Wrote 2 clusters", "GatewayNotFound")
}
