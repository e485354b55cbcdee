package app_test

import (
	"slices"
	"testing"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// register gives the control plane its record of the member.
func (w *world) register(name string) *clusterv1alpha1.Cluster {
	registration := &clusterv1alpha1.Cluster{ObjectMeta: lab.Meta("", name)}
	w.controlPlane = append(w.controlPlane, registration)
	return registration
}

func (w *world) taint(effect corev1.TaintEffect) {
	w.register(member).Spec.Taints = []corev1.Taint{{Key: "maintenance", Effect: effect}}
}

// bind adds the ResourceBinding that Karmada makes for an object that it has sent to the member.
func (w *world) bind(kind, name string) *workv1alpha2.ResourceBinding {
	binding := &workv1alpha2.ResourceBinding{ObjectMeta: lab.Meta(namespace, name+"-binding")}
	binding.Labels = map[string]string{policyv1alpha1.PropagationPolicyPermanentIDLabel: "id"}
	binding.Spec.Resource = workv1alpha2.ObjectReference{Kind: kind, Namespace: namespace, Name: name}
	binding.Spec.Clusters = []workv1alpha2.TargetCluster{{Name: member}}
	w.controlPlane = append(w.controlPlane, binding)
	return binding
}

func suspendedOn(members ...string) *policyv1alpha1.Suspension {
	return &policyv1alpha1.Suspension{DispatchingOnClusters: &policyv1alpha1.SuspendClusters{ClusterNames: members}}
}

var gatewaySelector = policyv1alpha1.ResourceSelector{APIVersion: "gateway.networking.k8s.io/v1", Kind: "Gateway"}

var stoppedDeliveries = map[string]struct {
	change func(*world)
	want   string
}{
	"the policy is suspended": {
		func(w *world) { w.propagation.Spec.Suspension = suspendedOn(member) },
		"renewals of Secret shop/shop-example-com do not reach this member: PropagationPolicy shop/secrets is suspended; remove its suspension",
	},
	"it is suspended before the first issuance": {
		func(w *world) {
			w.unissue()
			w.propagation.Spec.Suspension = &policyv1alpha1.Suspension{Dispatching: new(true)}
		},
		"PropagationPolicy shop/secrets is suspended",
	},
	"a closer policy is suspended": {
		func(w *world) {
			closer := w.propagation.DeepCopy()
			closer.Name, closer.Spec.ResourceSelectors[0].Name, closer.Spec.Suspension = "this-one", secret, suspendedOn(member)
			w.controlPlane = append(w.controlPlane, closer)
		},
		"PropagationPolicy shop/this-one is suspended",
	},
	"the Work is suspended": {func(w *world) { w.secretWork.Spec.SuspendDispatching = new(true) }, "is suspended"},
	"the binding is suspended": {
		func(w *world) {
			w.bind("Secret", secret).Spec.Suspension = &workv1alpha2.Suspension{Suspension: *suspendedOn(member)}
		},
		"ResourceBinding shop/shop-example-com-binding is suspended",
	},
	"the Work fails": {
		func(w *world) {
			w.secretWork.Status.Conditions = []metav1.Condition{{Type: "Applied", Status: metav1.ConditionFalse, Message: "exceeded quota"}}
		},
		`says "exceeded quota"`,
	},
	"the binding says that it fails": {
		func(w *world) {
			w.bind("Secret", secret).Status.AggregatedStatus = []workv1alpha2.AggregatedStatusItem{{ClusterName: member, AppliedMessage: "exceeded quota"}}
		},
		`says "exceeded quota"`,
	},
	"the Work is being deleted": {func(w *world) { w.secretWork.DeletionTimestamp = new(metav1.Now()) }, "is being deleted"},
	"no policy selects it": {
		func(w *world) { w.propagation.Spec.ResourceSelectors[0].Name = "another" },
		"its Work remains, but no propagation policy selects it any more; select it in a PropagationPolicy",
	},
	"only a Gateway's dependencies are sent": {
		func(w *world) {
			w.propagation.Spec.ResourceSelectors[0] = gatewaySelector
			w.propagation.Spec.PropagateDeps = true
		},
		"may not reach this member: its Work remains, but no propagation policy selects it",
	},
	"the Work says that it is suspended": {
		func(w *world) {
			w.secretWork.Status.Conditions = []metav1.Condition{{Type: "Dispatching", Status: metav1.ConditionFalse}}
		},
		"is suspended",
	},
	"the binding has lost its policy": {func(w *world) { w.bind("Secret", secret).Labels = nil }, "no propagation policy selects it"},
	"the policy has moved elsewhere": {
		func(w *world) {
			w.propagation.Spec.Placement.ClusterAffinity = &policyv1alpha1.ClusterAffinity{ClusterNames: []string{"west"}}
		},
		"may not reach this member: PropagationPolicy shop/secrets no longer places it there",
	},
	"a taint keeps the first Secret out": {
		func(w *world) { w.unissue(); w.taint(corev1.TaintEffectNoSchedule) },
		"does not tolerate its taint maintenance:NoSchedule; remove the taint, or add to clusterTolerations",
	},
	"a taint evicts it": {func(w *world) { w.taint(corev1.TaintEffectNoExecute) }, "maintenance:NoExecute may evict it"},
	"the member is not Ready": {
		func(w *world) {
			w.register(member).Status.Conditions = []metav1.Condition{{Type: "Ready", Status: metav1.ConditionFalse, Reason: "ClusterNotReachable"}}
		},
		"not Ready (ClusterNotReachable)",
	},
}

func TestFixLeavesAStoppedDeliveryAlone(t *testing.T) {
	for name, tt := range stoppedDeliveries {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			mentions(t, w.plans(t, "leave web DeliveryStopped"), tt.want)
		})
	}
}

func TestScanReportsAStoppedDeliveryToAFixedGateway(t *testing.T) {
	for name, tt := range stoppedDeliveries {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.applyFix()
			tt.change(w)
			report, _ := w.run(t, "scan", "-o", "json")
			mentions(t, report, `"reason": "DeliveryStopped"`)
		})
	}
}

func TestScanReportsAFixedGatewayWhoseSecretIsNotPropagated(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.remove(w.secretWork, w.delivered, w.propagation)
	report, status := w.run(t, "scan")
	mentions(t, report, "SecretNotPropagated")
	if status != 1 {
		t.Errorf("status %d, want 1", status)
	}
}

func TestFixTrustsADeliveryThatOnlyLooksStopped(t *testing.T) {
	for name, change := range map[string]func(*world){
		"the binding is sound":         func(w *world) { w.bind("Secret", secret) },
		"another member is suspended":  func(w *world) { w.propagation.Spec.Suspension = suspendedOn("west") },
		"a taint came after the Work":  func(w *world) { w.taint(corev1.TaintEffectNoSchedule) },
		"the dump leaves policies out": func(w *world) { w.remove(w.propagation) },
		"the taint is tolerated": func(w *world) {
			w.unissue()
			w.taint(corev1.TaintEffectNoSchedule)
			w.propagation.Spec.Placement.ClusterTolerations = []corev1.Toleration{{Key: "maintenance", Operator: corev1.TolerationOpExists}}
		},
		"only the member's copy shows the selected label": func(w *world) {
			w.delivered.Labels = map[string]string{"send": "yes"}
			w.propagation.Spec.ResourceSelectors[0].LabelSelector = &metav1.LabelSelector{MatchLabels: w.delivered.Labels}
		},
		"a policy may send it as a dependency": func(w *world) {
			w.propagation.Spec.ResourceSelectors[0].Kind, w.propagation.Spec.PropagateDeps = "Pod", true
		},
		"the binding is a dependency": func(w *world) {
			binding := w.bind("Secret", secret)
			binding.Labels, binding.Spec.Clusters, binding.Spec.RequiredBy = nil, nil, []workv1alpha2.BindingSnapshot{{Clusters: binding.Spec.Clusters}}
		},
		"the Works may not be read": func(w *world) {
			w.controlPlane = slices.DeleteFunc(w.controlPlane, func(object client.Object) bool { return kindOf(object).Kind == "Work" })
			w.bind("Gateway", "web")
			w.bind("Secret", secret)
		},
		"the Work has not been tried yet": func(w *world) {
			w.bind("Secret", secret).Status.AggregatedStatus = []workv1alpha2.AggregatedStatusItem{{ClusterName: member}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			change(w)
			w.plans(t, fixesAll)
		})
	}
}

func TestFixLeavesASuspendedGatewayAlone(t *testing.T) {
	w := newWorld()
	w.bind("Gateway", "web").Spec.Suspension = &workv1alpha2.Suspension{Suspension: *suspendedOn(member)}
	mentions(t, w.plans(t, "leave web DeliveryStopped"), "changes to Gateway shop/web do not reach this member")

	w = newWorld()
	gateways := w.propagation.DeepCopy()
	gateways.Name, gateways.Spec.ResourceSelectors[0], gateways.Spec.Suspension = "gateways", gatewaySelector, suspendedOn(member)
	w.controlPlane = append(w.controlPlane, gateways)
	mentions(t, w.plans(t, "leave web DeliveryStopped"), "PropagationPolicy shop/gateways is suspended")
}
