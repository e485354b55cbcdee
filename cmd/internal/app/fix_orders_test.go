package app_test

import (
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/test/lab"
)

func TestFixPlansToClearOrders(t *testing.T) {
	const stuck, enforce = secret + "-1-2", "topology: {mode: enforce}"
	for name, tt := range map[string]struct {
		policy string
		change func(*world)
		want   string
	}{
		"it is held":                {policy: enforce, want: "clear " + stuck + " GatewayNotFound"},
		"it waits for a slot":       {enforce, func(w *world) { w.challenge.Status = cmacme.ChallengeStatus{} }, "clear " + stuck + " GatewayNotFound"},
		"there is no control plane": {enforce, func(w *world) { w.controlPlane = w.controlPlane[:1] }, "clear " + stuck + " GatewayNotFound"},
		"its Challenge is solved":   {enforce, func(w *world) { w.challenge.Status.State = cmacme.Valid }, ""},
		"it can issue":              {enforce, func(w *world) { w.remove(w.delivered); w.east = append(w.east, w.public) }, ""},
		"the mode is audit":         {policy: "topology: {mode: audit}", want: "leave " + stuck + " SparedByPolicy"},
		"it is exempt":              {policy: enforce + "\nexemptions: [{namespaces: [shop]}]", want: "leave " + stuck + " SparedByPolicy"},
		"the policy is paused":      {policy: enforce + "\npaused: true", want: "leave  NotEnforcing"},
		"the policy is invalid":     {policy: "exemptions: 1", want: "leave  Unreadable"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			w.east = append(w.east, lab.PolicyConfigMap("local", tt.policy))
			if tt.change != nil {
				tt.change(w)
			}
			w.plans(t, tt.want, "--clear-orders", "--resolver", serveZone(t, atEdge).Addr())
		})
	}
}

func TestFixClearsADepartedTenantsRenewalOnceItIsStuck(t *testing.T) {
	for presented, want := range map[time.Duration]string{
		time.Hour:   "clear " + secret + "-1-2 PointsElsewhere",
		time.Minute: "leave " + secret + "-1-2 SparedByPolicy",
	} {
		w := newWorld()
		w.applyFix()
		renewal := w.attempt(w.issued)
		status := &renewal[2].(*cmacme.Challenge).Status
		status.Reason, status.PresentedAt = "Waiting for HTTP-01 challenge propagation: "+lab.StuckAt404, new(metav1.NewTime(time.Now().Add(-presented)))
		w.controlPlane = append(append(w.controlPlane, renewal...), lab.PolicyConfigMap("local", "preflight: {mode: enforce}"))
		w.plans(t, want, "--clear-orders", "--resolver", serveZone(t, elsewhere).Addr())
	}
}

func TestFixAsksItsResolverWhichOrdersAreHeld(t *testing.T) {
	for zone, want := range map[string]string{elsewhere: "clear " + secret + "-1-2 PointsElsewhere", atEdge: ""} {
		w := newWorld()
		w.applyFix()
		w.unissue()
		w.controlPlane = append(w.controlPlane, lab.PolicyConfigMap("local", "preflight: {mode: enforce}"))
		w.plans(t, want, "--clear-orders", "--resolver", serveZone(t, zone).Addr())
	}
}

func TestFixClearsOrdersInOneNamespaceOnly(t *testing.T) {
	w := newWorld()
	w.east = append(w.east, lab.PolicyConfigMap("local", "topology: {mode: enforce}"))
	w.plans(t, "", "--clear-orders", "-n", "other", "--resolver", serveZone(t, atEdge).Addr())
}
