//go:build real && linux

package real

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"sync"
	"time"

	acmesolver "github.com/cert-manager/cert-manager/pkg/issuer/acme/http/solver"
	"github.com/go-logr/logr"
	"github.com/spf13/pflag"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// startNode gives solver Pods somewhere to run: a Node, the real scheduler and
// EndpointSlice controller, and a stand-in for the kubelet.
func (s *site) startNode() {
	ctx := s.t.Context()
	node := &corev1.Node{ObjectMeta: lab.Meta("", "node")}
	node.Labels = map[string]string{corev1.LabelOSStable: "linux"}
	plenty := resource.MustParse("1T")
	node.Status.Capacity = corev1.ResourceList{"pods": plenty, "cpu": plenty, "memory": plenty}
	must(s.t, s.Create(ctx, node))
	must(s.t, s.Edit(ctx, node, func() { node.Spec.Taints = nil })) // A new Node is tainted as not ready.

	// Neither has a port to probe, and nothing needs them for some seconds.
	started := func(context.Context) error { return nil }
	flags := []string{"--kubeconfig=" + s.Kubeconfig, "--leader-elect=false", "--secure-port=0", "--kube-api-qps=200"}
	s.start("kube-scheduler", "kube-scheduler", started, flags)
	s.start("kube-controller-manager", "kube-controller-manager", started,
		append(flags, "--controllers=endpointslice-controller"))

	k := &kubelet{client: s.Cluster, cache: s.cache, lastAddress: netip.MustParsePrefix(podRange).Addr()}
	serve(s.t, listen(s.t, ":8089"), k)
	s.background(func(ctx context.Context) {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if err := k.sync(ctx); err != nil && ctx.Err() == nil {
				s.t.Log("the kubelet will try again:", err)
			}
		}, time.Second)
	})
}

// A kubelet runs each solver Pod as cert-manager's own handler, at an address of its own.
type kubelet struct {
	client      client.Client
	cache       client.Reader
	lastAddress netip.Addr
	handlers    sync.Map // by Pod address
}

func (k *kubelet) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	address := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	handler, running := k.handlers.Load(address.IP.String())
	if !running {
		panic(http.ErrAbortHandler)
	}
	handler.(http.Handler).ServeHTTP(w, r)
}

func (k *kubelet) sync(ctx context.Context) error {
	var pods corev1.PodList
	if err := k.cache.List(ctx, &pods); err != nil {
		return err
	}
	var errs []error
	for _, pod := range pods.Items {
		switch {
		case pod.DeletionTimestamp != nil:
			k.handlers.Delete(pod.Status.PodIP)
			errs = append(errs, client.IgnoreNotFound(k.client.Delete(ctx, &pod, client.GracePeriodSeconds(0))))
		case pod.Spec.NodeName != "" && pod.Status.PodIP == "":
			errs = append(errs, k.run(ctx, &pod))
		}
	}
	return errors.Join(errs...)
}

func (k *kubelet) run(ctx context.Context, pod *corev1.Pod) error {
	program := &acmesolver.HTTP01Solver{ListenPort: -1}
	flags := pflag.NewFlagSet("acmesolver", pflag.ContinueOnError)
	flags.Int("listen-port", 0, "")
	flags.StringVar(&program.Domain, "domain", "", "")
	flags.StringVar(&program.Token, "token", "", "")
	flags.StringVar(&program.Key, "key", "", "")
	if err := flags.Parse(pod.Spec.Containers[0].Args); err != nil {
		return err
	}
	_ = program.Listen(logr.Discard()) // It builds its handler, then fails on the port.

	k.lastAddress = k.lastAddress.Next()
	address := k.lastAddress.String()
	k.handlers.Store(address, program.Handler)
	pod.Status.Phase = corev1.PodRunning
	pod.Status.PodIP, pod.Status.PodIPs = address, []corev1.PodIP{{IP: address}}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue}
	pod.Status.Conditions = append(pod.Status.Conditions, ready)
	err := k.client.Status().Update(ctx, pod)
	if apierrors.IsConflict(err) {
		return nil // The cache was behind.
	}
	return err
}
