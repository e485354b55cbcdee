package certmanager

import (
	"path"
	"slices"
	"strings"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/version"
)

// A Program is recognised by the end of its image's name or, since mirrors rename images, by its chart's labels.
type Program struct {
	Image string
	// Name and Component are app.kubernetes.io labels. An empty Component matches any.
	Name, Component string
}

// The programs of a cert-manager installation.
var (
	ControllerProgram = Program{"cert-manager-controller", "cert-manager", "controller"}
	WebhookProgram    = Program{"cert-manager-webhook", "cert-manager", "webhook"}
	ApproverProgram   = Program{"cert-manager-approver-policy", "cert-manager-approver-policy", ""}
)

// A Workload is the Deployment of a Program. Its zero value stands for one that was not found.
type Workload struct {
	Deployment *appsv1.Deployment
	Pods       []*corev1.Pod
	// Args are the command line of the Program's container.
	Args []string
	// Version is nil if neither the image's tag nor a label has one.
	Version *version.Version
}

// Find returns the Program's Deployments, those with a ready replica first.
// It leaves out Karmada's templates, which describe what runs in other clusters.
func (p Program) Find(deployments []*appsv1.Deployment, pods []*corev1.Pod) []Workload {
	var up, down []Workload
	for _, deployment := range deployments {
		container := p.containerIn(deployment)
		if container == nil || isTemplate(deployment) {
			continue
		}
		w := Workload{
			Deployment: deployment, Pods: podsOf(deployment, pods), Args: slices.Concat(container.Command, container.Args),
		}
		_, tag := splitImage(container.Image)
		if w.Version, _ = version.ParseGeneric(tag); w.Version == nil {
			w.Version, _ = version.ParseGeneric(deployment.Labels["app.kubernetes.io/version"])
		}
		if w.Down() {
			down = append(down, w)
		} else {
			up = append(up, w)
		}
	}
	return append(up, down...)
}

// Down reports whether the Deployment has no ready replica. A manifest that was never applied is not down.
func (w Workload) Down() bool {
	d := w.Deployment
	return d != nil && d.Status.ReadyReplicas == 0 && (!d.CreationTimestamp.IsZero() || d.Status.Replicas > 0)
}

// Before reports whether the version is known, and is earlier than a release such as "1.18".
func (w Workload) Before(release string) bool {
	return w.Version != nil && w.Version.LessThan(version.MustParseGeneric(release))
}

// Since reports whether the version is known, and is that release or a later one.
func (w Workload) Since(release string) bool { return w.Version != nil && !w.Before(release) }

func (w Workload) String() string {
	return "Deployment " + w.Deployment.Namespace + "/" + w.Deployment.Name
}

func (p Program) containerIn(deployment *appsv1.Deployment) *corev1.Container {
	containers := deployment.Spec.Template.Spec.Containers
	for i, container := range containers {
		if name, _ := splitImage(container.Image); strings.HasSuffix(name, p.Image) {
			return &containers[i]
		}
	}
	labelled := deployment.Labels["app.kubernetes.io/name"] == p.Name &&
		(p.Component == "" || deployment.Labels["app.kubernetes.io/component"] == p.Component)
	if !labelled || len(containers) == 0 {
		return nil
	}
	return &containers[0]
}

func splitImage(image string) (name, tag string) {
	image, _, _ = strings.Cut(image, "@")
	registry, last := path.Split(image) // the registry may have a port
	name, tag, _ = strings.Cut(last, ":")
	return registry + name, tag
}

// isTemplate goes by a policy's claim, which a member's copy inherits along with the mark of its Work.
func isTemplate(object metav1.Object) bool {
	claims := object.GetAnnotations()[policyv1alpha1.PropagationPolicyNameAnnotation] +
		object.GetAnnotations()[policyv1alpha1.ClusterPropagationPolicyAnnotation] +
		object.GetLabels()[policyv1alpha1.PropagationPolicyPermanentIDLabel] +
		object.GetLabels()[policyv1alpha1.ClusterPropagationPolicyPermanentIDLabel]
	return claims != "" && !Propagated(object)
}

func podsOf(deployment *appsv1.Deployment, pods []*corev1.Pod) (own []*corev1.Pod) {
	wanted := deployment.Spec.Template.Labels
	if selector := deployment.Spec.Selector; selector != nil {
		wanted = selector.MatchLabels
	}
	selector := labels.SelectorFromValidatedSet(wanted)
	for _, pod := range pods {
		if pod.Namespace == deployment.Namespace && !selector.Empty() && selector.Matches(labels.Set(pod.Labels)) {
			own = append(own, pod)
		}
	}
	return own
}
