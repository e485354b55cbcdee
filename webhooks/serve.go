// Package webhooks assembles certfence's server: the admission webhooks on
// every replica, and the background work on the leader.
package webhooks

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus/collectors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/flowcontrol"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/certfence/certfence/certs"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/admit"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/leader"
	"github.com/certfence/certfence/webhooks/internal/metrics"
	"github.com/certfence/certfence/webhooks/internal/policies"
)

// The reader and the writer may each make this many requests, over all kinds.
const (
	requestsPerSecond = 100
	requestBurst      = 200
)

// Options are the flags of "certfence serve".
type Options struct {
	Role      policy.Role
	Namespace string
	Version   string
	TLS       certs.Options

	WebhookAddress, MetricsAddress, ProbeAddress, ProfileAddress string

	LeaderElect    bool
	ShutdownDelay  time.Duration
	CanaryInterval time.Duration
	ChallengeSlots int
	Waits          slots.Waits
}

// A server holds what the webhooks and the leader's work share.
type server struct {
	Options
	config   *rest.Config
	instance string
	log      logr.Logger
	metrics  *metrics.Metrics
	live     *cluster.Live
	// writer has its own rate limit, so that background work never delays an admission's reads.
	writer client.Client
	// own is for certfence's own objects, which must not queue behind a backlog of writes.
	own       kubernetes.Interface
	resolver  *resolver.Resolver
	policies  *policies.Keeper
	source    *certs.Source
	readiness *readiness
	// canary is nil if it is turned off.
	canary *admit.Canary
	// tasks run on every replica.
	tasks []manager.Runnable
}

// Serve runs until the context ends. It needs neither the API server nor the CRDs to start.
func Serve(ctx context.Context, config *rest.Config, options Options) error {
	s, err := newServer(logr.FromContextOrDiscard(ctx), config, options)
	if err != nil {
		return err
	}
	defer s.resolver.Close()

	options.TLS.Namespace = options.Namespace
	source, err := certs.New(s.config, options.TLS)
	if err != nil {
		return err
	}
	listener, err := newListener(ctx, options.WebhookAddress, source)
	if err != nil {
		return err
	}
	policyReady := func(*http.Request) error { return s.policies.Known() }
	s.source, s.readiness = source, &readiness{checks: []healthz.Checker{s.live.Ready, policyReady, listener.ready}, log: s.log}
	webhooks := &admit.Webhooks{
		Engine: s.engine, View: s.live.AdmissionView, Auditor: s.auditor("admission"),
		Client: s.writer, Namespace: s.Namespace,
	}
	listener.handle("/validate", webhooks.Validate())
	listener.handle("/mutate", webhooks.Mutate())
	listener.handle("/validate-policy",
		&policies.Webhook{Keeper: s.policies, Namespace: s.Namespace, Role: s.Role, Issuers: policies.IssuersOf(s.live)})

	s.tasks = append(s.tasks, s.live, s.policies, source, listener.server, s.newLeader(ctx))
	if options.CanaryInterval > 0 {
		ready := func() bool { return s.readiness.awaited() == "" }
		s.canary, err = admit.NewCanary(s.config, s.Namespace, options.CanaryInterval, ready, s.metrics.CanarySuccess)
		if err != nil {
			return err
		}
		s.tasks = append(s.tasks, s.canary)
	}
	ctrlmetrics.Registry.MustRegister(&health{live: s.live, source: source})
	// controller-runtime has registered these already if its controller package is linked in.
	_ = ctrlmetrics.Registry.Register(collectors.NewGoCollector())
	_ = ctrlmetrics.Registry.Register(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return s.run(outlive(ctx, options.ShutdownDelay))
}

func newServer(log logr.Logger, config *rest.Config, options Options) (*server, error) {
	config = rest.AddUserAgent(rest.CopyConfig(config), options.Version)
	config.QPS, config.Burst = requestsPerSecond, requestBurst
	reader, readerErr := newLimitedClient(config)
	writer, writerErr := newLimitedClient(config)
	own, ownErr := kubernetes.NewForConfig(config)
	instance, hostnameErr := os.Hostname()
	if err := errors.Join(readerErr, writerErr, ownErr, hostnameErr); err != nil {
		return nil, err
	}
	// The control plane has only templates of Pods and routes, which explain nothing.
	var explaining []cluster.Kind
	if options.Role != policy.ControlPlane {
		explaining = cluster.Kinds(cluster.ForDiagnosis)
	}
	s := &server{
		Options: options, config: config, instance: instance, log: log, writer: writer, own: own,
		metrics: metrics.New(ctrlmetrics.Registry), live: cluster.NewLive(reader, options.Namespace, explaining...),
	}
	s.metrics.BuildInfo.WithLabelValues(options.Version, string(options.Role)).Set(1)
	s.resolver = resolver.New(resolver.Options{
		OnQuery: func(result string) { s.metrics.DNSQueries.WithLabelValues(result).Inc() },
	})
	lastGood := policies.ConfigMap{Client: own, Namespace: s.Namespace, Name: policies.StoreName}
	s.policies = policies.New(s.auditor("policy"), lastGood, s.policiesListed)
	s.live.Observe(s.policies.Observe)
	return s, nil
}

// newLimitedClient has one limiter for all kinds. Given only a rate, the client would make one for each.
func newLimitedClient(config *rest.Config) (client.WithWatch, error) {
	config = rest.CopyConfig(config)
	config.RateLimiter = flowcontrol.NewTokenBucketRateLimiter(requestsPerSecond, requestBurst)
	return cluster.NewClient(config)
}

func (s *server) run(ctx context.Context) error {
	mgr, err := manager.New(s.config, manager.Options{
		Logger:                 s.log,
		BaseContext:            func() context.Context { return logr.NewContext(context.Background(), s.log) },
		Metrics:                metricsserver.Options{BindAddress: s.MetricsAddress},
		HealthProbeBindAddress: s.ProbeAddress,
		PprofBindAddress:       s.ProfileAddress,
	})
	if err != nil {
		return fmt.Errorf("making the manager: %w", err)
	}
	err = errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("replica", s.readiness.check))
	for _, task := range s.tasks {
		err = errors.Join(err, mgr.Add(task))
	}
	if err != nil {
		return err
	}
	s.log.Info("starting", "version", s.Version, "role", s.Role, "namespace", s.Namespace)
	return mgr.Start(ctx)
}

// newLeader resigns when the context ends, so that another replica leads while this one drains.
func (s *server) newLeader(ctx context.Context) manager.Runnable {
	l := leader.New(leader.Options{
		Role: s.Role, Version: s.Version, Namespace: s.Namespace, Instance: s.instance,
		Elect: s.LeaderElect, Slots: s.ChallengeSlots, Waits: s.Waits,
		Config: s.config, Live: s.live, Client: s.writer, Own: s.own,
		Engine: s.engine, Policies: s.policies, Auditor: s.auditor("leader"),
		Replica: s.describe,
	})
	return manager.RunnableFunc(func(running context.Context) error {
		running, resign := context.WithCancel(running)
		defer resign()
		defer context.AfterFunc(ctx, resign)()
		return l.Start(running)
	})
}

func (s *server) describe() stored.Replica {
	replica := stored.Replica{
		Registration: s.TLS.RegistrationName, Unready: s.readiness.awaited(),
		Warnings: policies.Warnings(s.policies.Current(), s.Role, policies.IssuersOf(s.live)),
	}
	if s.canary != nil {
		replica.Starting, replica.Bypassed = s.canary.Starting(), s.canary.Bypassed()
	}
	if replica.Bypassed {
		replica.ServingChain = s.source.Chain()
	}
	return replica
}

func (s *server) policiesListed() bool { return s.live.Synced(cluster.ConfigMap) == nil }

// engine fails while the policy is not known, since it might pause or exempt.
func (s *server) engine() (engine.Engine, error) {
	if err := errors.Join(s.live.Synced(cluster.ConfigMap), s.policies.Known()); err != nil {
		return engine.Engine{}, err
	}
	return engine.Engine{Role: s.Role, Policy: s.policies.Current(), Resolver: s.resolver, Now: time.Now()}, nil
}

// auditor gives each part its own rate limit for Events, so that a flood from one does not silence the others.
func (s *server) auditor(part string) audit.Auditor {
	events := audit.NewEvents(s.writer, s.instance, s.uidOf, s.metrics.EventsDropped)
	s.tasks = append(s.tasks, events)
	return audit.Auditor{Events: events, Metrics: s.metrics, Log: s.log.WithName(part)}
}

func (s *server) uidOf(ref corev1.ObjectReference) types.UID {
	key := cluster.Key{Kind: cluster.Kind(ref.Kind), Namespace: ref.Namespace, Name: ref.Name}
	if object := s.live.Store.Get(key); object != nil {
		return object.GetUID()
	}
	return ""
}

// outlive returns a context that ends some time after its parent.
func outlive(parent context.Context, delay time.Duration) context.Context {
	ctx, cancel := context.WithCancel(context.WithoutCancel(parent))
	context.AfterFunc(parent, func() { time.AfterFunc(delay, cancel) })
	return ctx
}
