package diagnose

import (
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A container keeps crashing if it has restarted so often, and last ended within twice the kubelet's longest back-off.
const (
	crashLoop   = 5
	crashWindow = 10 * time.Minute
)

// controllerDown finds that no replica of cert-manager's controller is ready.
func controllerDown(p *Pass, cases []*Case) []*Problem {
	controller := p.Controller()
	// Only a cluster that runs Pods is worth a note that its Deployments were not read.
	if p.isControlPlane() || !p.canRun(rule{needs: []cluster.Kind{cluster.Deployment}}, p.Namespace) || !controller.Down() {
		return nil
	}
	f := finding.ControllerDown.Because("%s%s", describeDown(controller.Workload), p.crashCause(cases))
	return []*Problem{p.clusterFault(cluster.KeyOf(controller.Deployment), f)}
}

// crashCause names a Certificate that is known to crash this release, or else says where to look.
func (p *Pass) crashCause(cases []*Case) string {
	controller := p.Controller()
	if replicas := controller.Deployment.Spec.Replicas; replicas != nil && *replicas == 0 {
		return "; scale it up"
	}
	for _, c := range cases {
		i := p.LatestIssuance(c.Certificate)
		if at := slices.IndexFunc(knownCrashes, i.shows); c.Stored && at >= 0 {
			return "; Certificate " + c.Certificate.Namespace + "/" + c.Certificate.Name + " meets a known issue: " +
				knownCrashes[at].describe(controller)
		}
	}
	switch trouble := workloadTrouble(controller.Workload); {
	case strings.Contains(trouble, "OOMKilled"):
		return "; raise its memory limit"
	case strings.Contains(trouble, "CrashLoopBackOff") && controller.Known && !controller.Ignores(certmanager.GatewayKind):
		return "; read its log with kubectl logs --previous. It exits if a Gateway API CRD that it is told to use is missing"
	case strings.Contains(trouble, "CrashLoopBackOff"):
		return "; read its log with kubectl logs --previous"
	default:
		return "; read the Events of the Deployment and its Pods"
	}
}

// componentDown describes cert-manager's controller or webhook if one is down, as nothing issues without both.
func (p *Pass) componentDown() string {
	for _, program := range []certmanager.Program{certmanager.ControllerProgram, certmanager.WebhookProgram} {
		w := p.workload(program)
		if w.Down() {
			return describeDown(w)
		}
		// One that keeps crashing counts as ready between its crashes.
		for _, pod := range w.Pods {
			for _, container := range pod.Status.ContainerStatuses {
				last := container.LastTerminationState.Terminated
				if last != nil && container.RestartCount >= crashLoop && p.Now.Sub(last.FinishedAt.Time) < crashWindow {
					return fmt.Sprintf("%s keeps crashing (%d restarts, last after %s); read its log with kubectl logs --previous",
						w, container.RestartCount, Quote(last.Reason))
				}
			}
		}
	}
	return ""
}

// describeDown says that a workload has no ready replica, and what its Pods report.
func describeDown(w certmanager.Workload) string {
	if replicas := w.Deployment.Spec.Replicas; replicas != nil && *replicas == 0 {
		return w.String() + " is not running, as it is scaled to zero"
	}
	if trouble := workloadTrouble(w); trouble != "" {
		return w.String() + " is not running (" + Quote(trouble) + ")"
	}
	return w.String() + " is not running, as it has no ready replica"
}

func workloadTrouble(w certmanager.Workload) string {
	for _, pod := range w.Pods {
		if trouble := podTrouble(pod); trouble != "" {
			return trouble
		}
	}
	return ""
}

// findWorkloads returns the Deployments of each program that a rule asks about, those that are ready first.
func (p *Pass) findWorkloads() map[certmanager.Program][]certmanager.Workload {
	if p.isControlPlane() { // its Deployments are templates, and none of them runs there
		return nil
	}
	deployments, pods := cluster.List[*appsv1.Deployment](p.View(), ""), cluster.List[*corev1.Pod](p.View(), "")
	programs := []certmanager.Program{
		certmanager.ControllerProgram, certmanager.WebhookProgram, certmanager.ApproverProgram,
	}
	for _, edge := range edgePrograms {
		programs = append(programs, edge)
	}
	found := map[certmanager.Program][]certmanager.Workload{}
	for _, program := range programs {
		found[program] = program.Find(deployments, pods)
	}
	return found
}

// workload returns a program's best Deployment, so it is down only if all are.
func (p *Pass) workload(program certmanager.Program) (w certmanager.Workload) {
	if found := p.workloads()[program]; len(found) > 0 {
		w = found[0]
	}
	return w
}

func (p *Pass) readController() *certmanager.Controller {
	return certmanager.ReadController(p.workload(certmanager.ControllerProgram), func(namespace, name, key string) string {
		if config := cluster.Get[*corev1.ConfigMap](p.View(), namespace, name); config != nil {
			return config.Data[key]
		}
		return ""
	})
}
