//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/test/lab"
)

// A rollout is a fleet of two members, and someone who follows the manual on it.
type rollout struct {
	*fleet
	*reader
	second  *lab.Certfence
	tenants rolloutTenants
	// preview lists what scan says that enforcing would stop, and previewCounts has its totals by cluster.
	preview, previewCounts []string
}

// TestInstallAndRollOutByTheManual runs the manual's own snippets. Each step follows from the last.
func TestInstallAndRollOutByTheManual(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{SecondMember: clusterv1alpha1.Push})
	r := &rollout{fleet: f, reader: newReader(t, f, "docs/install.md", "docs/rollout.md")}
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"install on the control plane", r.installControlPlane},
		// This comes before the members' installs, whose objects of the same names would keep strays out.
		{"a policy that selects that whole install takes none of it", r.propagateEverything},
		{"install on the members", r.installMembers},
		{"audit and preview", r.audit},
		{"enforce on one member", r.enforceOnOne},
		{"enforce on all, as previewed", r.enforceOnAll},
		{"pause one cluster", r.pauseOne},
		{"pause the fleet", r.pauseAll},
		{"go back", r.goBack},
		{"one member is killed and the other cut off", r.killAndCutOff},
		{"uninstall", r.uninstall},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
	must(t, r.followedAll())
}

func deploymentOn(t *testing.T, c *lab.Cluster, namespace string) *appsv1.Deployment {
	t.Helper()
	deployment := &appsv1.Deployment{ObjectMeta: lab.Meta(namespace, "certfence")}
	must(t, c.Has(deployment)(t.Context()))
	return deployment
}

func (r *rollout) installControlPlane(t *testing.T) {
	const heading, hostNamespace = "The control plane", "certfence-control-plane"
	refusal, _ := r.try(t, "helm --kube-context karmada install member config/chart --set role=member")
	mentions(t, refusal, "this is a Karmada API server")
	refusal, _ = r.try(t, "helm --kube-context karmada install certfence config/chart -n certfence --create-namespace "+
		"--set role=control-plane,controlPlane.part=karmada")
	mentions(t, refusal, "Karmada would copy namespace certfence to every member")

	r.follow(t, heading, 0)
	r.run(t, "helm --kube-context karmada uninstall certfence -n certfence")
	r.run(t, "helm --kube-context host uninstall certfence -n "+hostNamespace)
	r.run(t, "kubectl --context karmada apply -k config/control-plane/karmada")
	r.run(t, "kubectl --context host apply -k config/control-plane/host")

	kubeconfig := &corev1.Secret{ObjectMeta: lab.Meta(hostNamespace, "certfence-kubeconfig")}
	output, status := r.try(t, "export TIMEOUT=1s\n"+r.snippet(t, heading, 1))
	if status != 1 || r.SecondMember.Lacks(kubeconfig)(t.Context()) != nil {
		t.Fatalf("with no token issued, got exit status %d and\n%s", status, output)
	}
	mentions(t, output, "Secret certfence-token has no token")

	tokens, err := r.ControlPlane.StartTokenController(t.Context())
	must(t, err)
	r.follow(t, heading, 1)
	must(t, tokens.Kill(t.Context()))
	must(t, r.SecondMember.Has(kubeconfig)(t.Context()))
	_, err = r.ControlPlane.AdoptCertfence(t.Context(), deploymentOn(t, r.SecondMember, hostNamespace), kubeconfig.Data["kubeconfig"])
	must(t, err)
	r.awaitStatus(t, 0, "karmada running audit", "member1 absent", "member2 absent")
}

func (r *rollout) propagateEverything(t *testing.T) {
	ours := map[string]string{"app.kubernetes.io/name": "certfence"}
	everything := &policyv1alpha1.ClusterPropagationPolicy{ObjectMeta: lab.Meta("", "everything")}
	for apiVersion, kinds := range map[string][]string{
		"v1":                           {"Namespace", "ConfigMap", "Secret", "ServiceAccount"},
		"rbac.authorization.k8s.io/v1": {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
		"admissionregistration.k8s.io/v1": {
			"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration",
			"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding",
		},
	} {
		for _, kind := range kinds {
			everything.Spec.ResourceSelectors = append(everything.Spec.ResourceSelectors, policyv1alpha1.ResourceSelector{
				APIVersion: apiVersion, Kind: kind, LabelSelector: &metav1.LabelSelector{MatchLabels: ours},
			})
		}
	}
	for _, name := range []string{"certfence-status", "certfence-last-good-policy"} {
		eventually(t, r.ControlPlane.Has(&corev1.ConfigMap{ObjectMeta: lab.Meta(lab.CertfenceNamespace, name)}))
	}
	// These show that the policy works.
	unprotected := []client.Object{
		&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "unprotected", Labels: ours}},
		&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "unprotected", Labels: ours}},
	}
	create(t, r.ControlPlane, append(unprotected, everything)...)
	eventually(t, r.Member.Has(unprotected[0]), r.Member.Has(unprotected[1]))

	consistently(t, 2*time.Second, func(ctx context.Context) error {
		var works workv1alpha1.WorkList
		must(t, r.ControlPlane.List(ctx, &works))
		for _, work := range works.Items {
			for _, manifest := range work.Spec.Workload.Manifests {
				var object metav1.PartialObjectMetadata
				must(t, yaml.Unmarshal(manifest.Raw, &object))
				if strings.HasPrefix(object.Name, "certfence") {
					return fmt.Errorf("%s %s is on its way to a member", object.Kind, object.Name)
				}
			}
		}
		return r.Member.Lacks(lab.Namespace(lab.CertfenceNamespace))(ctx)
	})
	must(t, r.ControlPlane.Delete(t.Context(), everything))
}

// installMembers uses Helm on the first and kustomize on the second.
func (r *rollout) installMembers(t *testing.T) {
	const heading = "Install on a cluster or a member"
	// This stand-in for Docker only prints its arguments.
	docker := r.run(t, "docker() { echo \"$@\"; }\n"+r.snippet(t, "Build the image", 0))
	r.follow(t, heading, 0)
	r.follow(t, "EKS and private GKE", 0)
	r.follow(t, "EKS and private GKE", 1)
	r.follow(t, "Upgrade", 0)
	r.write(t, "mine/kustomization.yaml", r.snippet(t, heading, 1))
	r.run(t, "kubectl --context member2 apply -k mine")
	r.awaitStatus(t, 1, "karmada running audit", "member1 down", "member2 down")

	for _, member := range []*lab.Cluster{r.Member, r.SecondMember} {
		deployment := deploymentOn(t, member, lab.CertfenceNamespace)
		// The namespace's Pod Security profile must let the pods in.
		pod := &corev1.Pod{ObjectMeta: deployment.Spec.Template.ObjectMeta, Spec: deployment.Spec.Template.Spec}
		pod.Namespace, pod.Name = deployment.Namespace, deployment.Name
		must(t, member.Create(t.Context(), pod, client.DryRunAll))
		mentions(t, docker, "--tag "+pod.Spec.Containers[0].Image+" ", "push "+pod.Spec.Containers[0].Image+"\n")
		var err error
		r.second, err = member.AdoptCertfence(t.Context(), deployment, nil)
		must(t, err)
		// The lab has no Deployment controller to say so.
		deployment.Status = appsv1.DeploymentStatus{
			ObservedGeneration: deployment.Generation, Replicas: 2, UpdatedReplicas: 2, ReadyReplicas: 2, AvailableReplicas: 2,
		}
		must(t, member.Status().Update(t.Context(), deployment))
	}
	r.awaitStatus(t, 0, "karmada running audit", "member1 running audit", "member2 running audit")
	mentions(t, r.follow(t, heading, 2), "member1  running")
}

func (r *rollout) uninstall(t *testing.T) {
	r.follow(t, "Take certfence out of the path", 0)
	r.awaitStatus(t, 1, "karmada running audit", "member1 down", "member2 down")

	r.follow(t, "Uninstall", 0)
	r.follow(t, "Uninstall", 1)
	r.awaitStatus(t, 1, "karmada running audit", "member1 absent", "member2 down")
}
