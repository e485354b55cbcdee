package diagnose

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// routeNotAccepted goes by what the Gateway's implementation says of the solver's HTTPRoute.
// One accepting parent is enough.
func routeNotAccepted(c *Challenge) finding.Finding {
	routes := cluster.Owned[*gwapi.HTTPRoute](c.pass.View(), c.Challenge)
	if len(routes) == 0 || !c.routedHere() {
		return finding.Finding{}
	}
	var refusal finding.Finding
	for _, route := range routes {
		for _, parent := range route.Status.Parents {
			condition := refusalBy(parent)
			if condition == nil && meta.IsStatusConditionTrue(parent.Conditions, string(gwapi.RouteConditionAccepted)) {
				return finding.Finding{}
			}
			if condition != nil && refusal.Reason == "" {
				cure := "correct the Gateway's listeners, or the solver's parentRefs"
				if condition.Type == string(gwapi.RouteConditionResolvedRefs) {
					cure = "check that the solver's Service exists, and that the Gateway's controller can use it"
				}
				refusal = finding.RouteNotAccepted.Because(
					"%s refuses HTTPRoute %s/%s, which carries the challenge for %s (%s); %s",
					certmanager.ParentOf(parent.ParentRef, route.Namespace), route.Namespace, route.Name, c.name(),
					Quote(because(condition.Reason, condition.Message)), cure)
			}
		}
	}
	if refusal.Reason != "" {
		return refusal
	}
	return finding.RouteNotAccepted.Because(
		"no controller has answered for HTTPRoute %s/%s, which carries the challenge for %s; "+
			"check that its Gateway's class has a running controller, and that it watches this namespace",
		routes[0].Namespace, routes[0].Name, c.name()).Likely()
}

// refusalBy is the condition that keeps a parent from serving the route, or nil.
func refusalBy(parent gwapi.RouteParentStatus) *metav1.Condition {
	for _, kind := range []gwapi.RouteConditionType{gwapi.RouteConditionAccepted, gwapi.RouteConditionResolvedRefs} {
		condition := meta.FindStatusCondition(parent.Conditions, string(kind))
		if condition != nil && condition.Status == metav1.ConditionFalse &&
			condition.Reason != string(gwapi.RouteReasonPending) {
			return condition
		}
	}
	return nil
}
