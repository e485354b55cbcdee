package lab

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

func TestAttachedOverHTTP(t *testing.T) {
	type (
		listener = gatewayv1.Listener
		parent   = gatewayv1.ParentReference
	)
	selecting := func(team string) *gatewayv1.RouteNamespaces {
		return &gatewayv1.RouteNamespaces{
			From:     new(gatewayv1.NamespacesFromSelector),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"team": team}},
		}
	}

	// Each case varies a route in namespace shop that names an open listener of edge/public.
	for name, tt := range map[string]struct {
		vary func(*listener, *parent)
		want bool
	}{
		"an open listener":         {func(*listener, *parent) {}, true},
		"another port":             {func(l *listener, _ *parent) { l.Port = 8000 }, true},
		"a wildcard at any depth":  {func(l *listener, _ *parent) { l.Hostname = new(gatewayv1.Hostname("*.com")) }, true},
		"a selected namespace":     {func(l *listener, _ *parent) { l.AllowedRoutes.Namespaces = selecting("shop") }, true},
		"the listener's section":   {func(l *listener, p *parent) { p.SectionName = &l.Name }, true},
		"a missing Gateway":        {func(_ *listener, p *parent) { p.Name = "other" }, false},
		"a parent's own namespace": {func(_ *listener, p *parent) { p.Namespace = nil }, false},
		"another section":          {func(_ *listener, p *parent) { p.SectionName = new(gatewayv1.SectionName("other")) }, false},
		"a parent's other port":    {func(_ *listener, p *parent) { p.Port = new(gatewayv1.PortNumber(81)) }, false},
		"HTTPS":                    {func(l *listener, _ *parent) { l.Protocol = gatewayv1.HTTPSProtocolType }, false},
		"a wildcard at its apex":   {func(l *listener, _ *parent) { l.Hostname = new(gatewayv1.Hostname("*.shop.example.com")) }, false},
		"the default namespaces":   {func(l *listener, _ *parent) { l.AllowedRoutes = nil }, false},
		"an unselected namespace":  {func(l *listener, _ *parent) { l.AllowedRoutes.Namespaces = selecting("blog") }, false},
		"another kind of route":    {func(l *listener, _ *parent) { l.AllowedRoutes.Kinds = []gatewayv1.RouteGroupKind{{Kind: "GRPCRoute"}} }, false},
	} {
		t.Run(name, func(t *testing.T) {
			l, p := HTTPListener(), parent{Namespace: new(gatewayv1.Namespace("edge")), Name: "public"}
			tt.vary(&l, &p)
			shop := Namespace("shop")
			shop.Labels = map[string]string{"team": "shop"}
			cluster := fake.NewClientBuilder().WithScheme(Scheme).WithObjects(shop, Gateway("edge", "public", l)).Build()
			route := &gatewayv1.HTTPRoute{ObjectMeta: Meta("shop", "solver")}
			route.Spec.ParentRefs = []parent{p}

			got, err := attachedOverHTTP(t.Context(), cluster, route, "shop.example.com")
			if got != tt.want || err != nil {
				t.Errorf("attached = %t, %v; want %t", got, err, tt.want)
			}
		})
	}
}
