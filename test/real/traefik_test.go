//go:build real && linux

package real

import (
	"context"
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// A class is a GatewayClass. Each that is served has a Traefik of its own, at one address for all its Gateways.
type class string

const (
	plain       class = "traefik-plain"
	redirecting class = "traefik-redirecting"
	unserved    class = "unserved"
)

func (c class) address() string {
	if c == redirecting {
		return redirectingAddress
	}
	return plainAddress
}

// The IngressClasses. The plain Traefik serves the first, and Ingresses without a class.
const (
	servedIngressClass   = "traefik"
	unservedIngressClass = "nginx"
)

func (s *site) startTraefik() {
	must(s.t, s.CreateAll(s.t.Context(),
		ingressClass(servedIngressClass, "traefik.io/ingress-controller"),
		ingressClass(unservedIngressClass, "k8s.io/ingress-nginx"),
		gatewayClass(unserved, "example.com/nobody"),
	))
	s.serveClass(plain,
		"--providers.kubernetesgateway.statusaddress.ip="+plainAddress,
		"--providers.kubernetesingress.throttleduration=2s",
		"--providers.kubernetesingress.ingressendpoint.ip="+plainAddress)
	// This one publishes no address, which is Traefik's default.
	s.serveClass(redirecting,
		"--entrypoints.web.http.redirections.entrypoint.to=websecure",
		"--entrypoints.web.http.redirections.entrypoint.scheme=https")
}

func (s *site) serveClass(c class, flags ...string) {
	object := gatewayClass(c, "traefik.io/gateway-controller")
	must(s.t, s.Create(s.t.Context(), object))
	accepted := func(ctx context.Context) error {
		err := s.Has(object)(ctx)
		if err == nil && !meta.IsStatusConditionTrue(object.Status.Conditions, "Accepted") {
			return fmt.Errorf("GatewayClass %s is not accepted", c)
		}
		return err
	}
	s.start(string(c), "traefik", accepted, append(flags,
		"--global.checknewversion=false", "--global.sendanonymoususage=false",
		"--entrypoints.web.address="+c.address()+":80",
		"--entrypoints.websecure.address="+c.address()+":443",
		"--entrypoints.websecure.http.tls=true",
		"--providers.providersthrottleduration=200ms",
		"--providers.kubernetesgateway.throttleduration=2s",
		"--providers.kubernetesgateway.labelselector=class="+string(c),
	), "KUBECONFIG="+s.Kubeconfig)
}

// seenByTraefik checks that a Gateway is no longer Pending, unless its class is unserved.
func (s *site) seenByTraefik(gateway *gatewayv1.Gateway) lab.Check {
	return func(ctx context.Context) error {
		var stored gatewayv1.Gateway
		err := s.cache.Get(ctx, client.ObjectKeyFromObject(gateway), &stored)
		pending := meta.IsStatusConditionPresentAndEqual(stored.Status.Conditions, "Accepted", metav1.ConditionUnknown)
		if pending && class(stored.Spec.GatewayClassName) != unserved {
			return fmt.Errorf("Gateway %s/%s is pending", stored.Namespace, stored.Name)
		}
		return err
	}
}

func gatewayClass(c class, controller gatewayv1.GatewayController) *gatewayv1.GatewayClass {
	object := &gatewayv1.GatewayClass{ObjectMeta: lab.Meta("", string(c))}
	object.Labels = map[string]string{"class": string(c)}
	object.Spec.ControllerName = controller
	return object
}

func ingressClass(name, controller string) *networkingv1.IngressClass {
	return &networkingv1.IngressClass{
		ObjectMeta: lab.Meta("", name),
		Spec:       networkingv1.IngressClassSpec{Controller: controller},
	}
}
