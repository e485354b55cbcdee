package diagnose

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// solverNotRunning finds that none of the solver's Pods can answer.
func solverNotRunning(c *Challenge) finding.Finding {
	if c.pass.isControlPlane() {
		return finding.Finding{} // no Pod runs there
	}
	pods := cluster.Owned[*corev1.Pod](c.pass.View(), c.Challenge)
	if len(pods) == 0 || slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return podTrouble(pod) == "" }) {
		return finding.Finding{}
	}
	pod := pods[0]
	trouble := podTrouble(pod)
	cure := "read the Pod's Events, and adjust the solver's podTemplate"
	switch {
	case strings.Contains(trouble, "Image"):
		cure = "make the image pullable, or set --acme-http01-solver-image or the podTemplate's imagePullSecrets"
	case strings.Contains(trouble, corev1.PodReasonUnschedulable):
		cure = "give the solver's podTemplate a nodeSelector and tolerations that some node meets"
	case strings.Contains(trouble, "OOMKilled"):
		cure = "raise the solver's memory limit"
	case containsAny(trouble, "istio-", "linkerd-"):
		cure = "turn off sidecar injection in the solver's podTemplate"
	}
	return finding.SolverNotRunning.Because("Pod %s/%s, which answers the challenge for %s, does not run (%s); %s",
		pod.Namespace, pod.Name, c.name(), Quote(trouble), cure)
}

// podTrouble is empty for a Pod that runs, and for one with no status.
func podTrouble(pod *corev1.Pod) string {
	status := pod.Status
	for _, container := range slices.Concat(status.InitContainerStatuses, status.ContainerStatuses) {
		if waiting := container.State.Waiting; waiting != nil {
			trouble := "container " + container.Name + ": " + because(waiting.Reason, waiting.Message)
			if last := container.LastTerminationState.Terminated; last != nil {
				trouble += ", after " + because(last.Reason, last.Message)
			}
			return trouble
		}
		if ended := container.State.Terminated; ended != nil && ended.ExitCode != 0 {
			return "container " + container.Name + ": " + because(ended.Reason, ended.Message)
		}
	}
	for _, condition := range status.Conditions {
		blocking := condition.Type == corev1.PodScheduled || condition.Type == corev1.PodReady
		if blocking && condition.Status == corev1.ConditionFalse {
			return because(cmp.Or(condition.Reason, "not "+string(condition.Type)), condition.Message)
		}
	}
	if status.Phase == corev1.PodPending || status.Phase == corev1.PodFailed || status.Phase == corev1.PodSucceeded {
		return because(cmp.Or(status.Reason, string(status.Phase)), status.Message)
	}
	return ""
}

// because joins a condition's reason and message.
func because(reason, message string) string {
	if reason == "" || message == "" {
		return cmp.Or(reason, message, "no reason given")
	}
	return reason + ": " + message
}
