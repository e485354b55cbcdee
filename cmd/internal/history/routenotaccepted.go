package history

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// routeNotAccepted goes by what the Gateway's implementation says of the solver's HTTPRoute.
// One accepting parent is enough.
func routeNotAccepted(c *Challenge) finding.Finding {
	if len(c.Routes) == 0 {
		return finding.Finding{}
	}
	var refusal finding.Finding
	for _, route := range c.Routes {
		for _, parent := range route.Status.Parents {
			objection := objectionOf(parent)
			if objection == nil && meta.IsStatusConditionTrue(parent.Conditions, string(gwapi.RouteConditionAccepted)) {
				return finding.Finding{}
			}
			if objection != nil && refusal.Reason == "" {
				cure := "correct the Gateway's listeners, or the solver's parentRefs"
				if objection.Type == string(gwapi.RouteConditionResolvedRefs) {
					cure = "check that the solver's Service exists, and that the Gateway's controller can use it"
				}
				refusal = finding.RouteNotAccepted.Because(
					"%s refuses HTTPRoute %s/%s, which carries the challenge for %s (%s); %s",
					certmanager.ParentOf(parent.ParentRef, route.Namespace), route.Namespace, route.Name, c.name(),
					Quote(because(objection.Reason, objection.Message)), cure)
			}
		}
	}
	if refusal.Reason != "" {
		return refusal
	}
	return finding.RouteNotAccepted.Because(
		"no controller has answered for HTTPRoute %s/%s, which carries the challenge for %s; "+
			"check that its Gateway's class has a running controller, and that it watches this namespace",
		c.Routes[0].Namespace, c.Routes[0].Name, c.name()).Likely()
}

// objectionOf is the condition that keeps a parent from serving the route, or nil.
func objectionOf(parent gwapi.RouteParentStatus) *metav1.Condition {
	for _, kind := range []gwapi.RouteConditionType{gwapi.RouteConditionAccepted, gwapi.RouteConditionResolvedRefs} {
		condition := meta.FindStatusCondition(parent.Conditions, string(kind))
		if condition != nil && condition.Status == metav1.ConditionFalse &&
			condition.Reason != string(gwapi.RouteReasonPending) {
			return condition
		}
	}
	return nil
}
