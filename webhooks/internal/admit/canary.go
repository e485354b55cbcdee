package admit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// canaryName is that of the Certificate, which is only ever a dry run.
const canaryName = "certfence-canary"

// The warnings by which any replica answers it.
const (
	canaryMutated   = "certfence canary: /mutate is alive"
	canaryValidated = "certfence canary: /validate is alive"
)

const (
	probeTimeout = 15 * time.Second
	// retryAfter shows a recovery sooner than the interval would.
	retryAfter = 5 * time.Second
	// bypassThreshold keeps one slow call from being taken for an outage.
	bypassThreshold = 2
	// startupThreshold applies until the first answer: a Service takes some seconds to lead to a ready pod.
	startupThreshold = 5
)

// A Canary probes the webhooks through the API server. Failing open hides
// a dead webhook, so nothing else would show it.
type Canary struct {
	client    client.Client
	namespace string
	interval  time.Duration
	success   *prometheus.GaugeVec
	warnings  warningList
	logged    bool
	// bypasses counts the latest probes in a row that were admitted without a webhook's answer.
	bypasses atomic.Int32
	answered atomic.Bool
	ready    func() bool
}

type warningList []string

func (w *warningList) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	*w = append(*w, text)
}

// NewCanary makes a Canary that reports to the gauge. ready says whether the replica has ever been ready.
func NewCanary(
	config *rest.Config, namespace string, interval time.Duration, ready func() bool, success *prometheus.GaugeVec,
) (*Canary, error) {
	c := &Canary{namespace: namespace, interval: interval, ready: ready, success: success}
	config = rest.CopyConfig(config)
	config.WarningHandlerWithContext = &c.warnings
	var err error
	c.client, err = cluster.NewClient(config)
	return c, err
}

// Start probes until the context ends.
func (c *Canary) Start(ctx context.Context) error {
	// The first probe waits, since the CA bundle may not be injected yet.
	pause := min(c.interval, retryAfter)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
			pause = c.report(ctx, c.probe(ctx))
		}
	}
}

// Bypassed reports whether the API server admits Certificates without reaching the webhooks.
func (c *Canary) Bypassed() bool {
	if c.answered.Load() {
		return c.bypasses.Load() >= bypassThreshold
	}
	return c.bypasses.Load() >= startupThreshold
}

// Starting reports whether no probe has been answered yet, and too few have failed to call that a bypass.
func (c *Canary) Starting() bool { return !c.answered.Load() && c.bypasses.Load() > 0 && !c.Bypassed() }

// count records a probe that the API server admitted.
func (c *Canary) count(answered bool) {
	if answered {
		c.answered.Store(true)
		c.bypasses.Store(0)
	} else if c.ready() {
		c.bypasses.Add(1)
	}
}

// report records a probe's result, and returns how long to wait for the next.
func (c *Canary) report(ctx context.Context, failure error) time.Duration {
	if failure == nil {
		c.logged = false
		c.success.WithLabelValues().Set(1)
		return c.interval
	}
	if !c.logged && ctx.Err() == nil && c.ready() && !c.Starting() {
		c.logged = true
		logr.FromContextOrDiscard(ctx).Error(failure, "the canary did not reach the webhooks")
	}
	c.success.WithLabelValues().Set(0)
	return min(c.interval, retryAfter)
}

// probe goes by the warnings alone, since another webhook may refuse the Certificate.
func (c *Canary) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	c.warnings = nil
	err := c.client.Create(ctx, &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: c.namespace, Name: canaryName},
		Spec: cmapi.CertificateSpec{
			SecretName: canaryName, DNSNames: []string{"canary.invalid"}, IssuerRef: cmmeta.IssuerReference{Name: canaryName},
		},
	}, client.DryRunAll)
	for _, expected := range []string{canaryMutated, canaryValidated} {
		if !slices.Contains(c.warnings, expected) {
			// A refused request may have been stopped before it got to certfence, so it is not a bypass.
			if err == nil {
				c.count(false)
			}
			return errors.Join(fmt.Errorf("the reply lacks the warning %q", expected), err)
		}
	}
	c.count(true)
	return nil
}
