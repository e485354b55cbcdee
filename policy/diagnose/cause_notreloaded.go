package diagnose

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// shortLived is the lifetime below which nobody could use a server that does not reload.
const shortLived = 10 * 24 * time.Hour

// A mount is a running container that has a Secret as files.
type mount struct {
	pod     string
	started time.Time
	subPath string
}

// notReloaded finds a Pod that started with an earlier certificate. The kubelet never updates a subPath.
// Other files change, and nothing shows whether the server reads them again, so that waits until the earlier
// certificate is likely to be in its last sixth.
func notReloaded(s *Secret) (likely finding.Finding) {
	if s.Leaf == nil {
		return finding.Finding{}
	}
	issued := s.Leaf.NotBefore
	for _, m := range s.use().mounts {
		risk := "the kubelet never updates its subPath mount; restart it, and mount the whole volume"
		if m.subPath == "" {
			risk = "it serves the earlier one unless it reloads the files; if it does not, restart it at each renewal"
		}
		urgent := m.subPath != "" || (s.lifetime() > shortLived && s.pass.Now.Sub(issued) > s.lifetime()/6)
		if !urgent || !m.started.Before(issued) {
			continue
		}
		outlived := m.subPath == corev1.TLSCertKey && s.pass.Now.Sub(m.started) > s.lifetime()
		if outlived {
			risk += "; the one that it has is past its lifetime"
		}
		f := finding.NotReloaded.Because("Pod %s has run since %s, and Secret %s was renewed at %s, so %s",
			m.pod, finding.Moment(m.started), s.Name, finding.Moment(issued), risk)
		if outlived {
			return f
		}
		if !likely.Found() {
			likely = f.Likely()
		}
	}
	return likely
}

// indexMounts leaves out the known controllers, which all reload.
func (p *Pass) indexMounts() map[types.NamespacedName][]mount {
	mounts := map[types.NamespacedName][]mount{}
	for _, pod := range cluster.List[*corev1.Pod](p.View(), p.Namespace) {
		if pod.Status.Phase != corev1.PodRunning || cluster.IsController(pod) {
			continue
		}
		for _, container := range pod.Spec.Containers {
			for _, mounted := range container.VolumeMounts {
				for _, volume := range pod.Spec.Volumes {
					if started := startOf(pod, container.Name); volume.Name == mounted.Name && volume.Secret != nil && !started.IsZero() {
						name := types.NamespacedName{Namespace: pod.Namespace, Name: volume.Secret.SecretName}
						mounts[name] = append(mounts[name], mount{pod.Name, started, mounted.SubPath + mounted.SubPathExpr})
					}
				}
			}
		}
	}
	return mounts
}

func startOf(pod *corev1.Pod, container string) time.Time {
	for _, status := range pod.Status.ContainerStatuses {
		if running := status.State.Running; status.Name == container && running != nil && !running.StartedAt.IsZero() {
			return running.StartedAt.Time
		}
	}
	return pod.CreationTimestamp.Time
}
