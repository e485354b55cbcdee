package leader

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

const (
	diagnosisWorkers = 64
	// settleDelay lets cert-manager finish a step, the watches of all kinds show it, and a verdict be written first.
	settleDelay = time.Second

	// rechecksPerSecond bounds the work on problems and issuances that do not change, however many there are.
	rechecksPerSecond = 10

	// Secrets change and certificates age with no event, so a patrol goes round the objects that have no problem.
	patrolsPerSecond = 5
	shortestPatrol   = time.Minute
	maxBacklog       = 1000
)

// Rechecks come after every change, and the patrol after them.
const (
	recheckPriority = slowPriority + 2
	patrolPriority  = slowPriority + 1
)

// diagnosedKinds have their own diagnoses. What cert-manager makes is diagnosed with its Certificate.
var diagnosedKinds = []cluster.Kind{cluster.Certificate, cluster.Gateway, cluster.ListenerSet, cluster.Ingress}

// A diagnoser runs the rules of scan on each Certificate and each owner of listeners, and reports their problems.
type diagnoser struct {
	*Options
	// preflight has the verdicts that say whose DNS is worth asking.
	preflight *reports
	queue     queue
	monitor   *diagnose.Monitor
	secrets   *secrets
	problems  *problems
	writes    *rate.Limiter
	// hurry starts a patrol at full speed.
	hurry chan struct{}
}

func newDiagnoser(options *Options, preflight *reports) *diagnoser {
	return &diagnoser{
		Options: options, preflight: preflight, queue: newQueue(), monitor: &diagnose.Monitor{Reader: options.Live},
		secrets: newSecrets(options), problems: &problems{entries: map[cluster.Key]diagnosis{}},
		writes: rate.NewLimiter(problemWritesPerSecond, problemWriteBurst), hurry: make(chan struct{}, 1),
	}
}

func (d *diagnoser) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	// A diagnosis made without Secrets would withdraw what the last leader found in them.
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		return d.secrets.probe(ctx) == nil, nil
	})
	running.Go(func() { d.patrol(ctx) })
	running.Go(func() { d.secrets.keepProbing(ctx, d.sweep) })
	d.queue.run(ctx, diagnosisWorkers, func(key cluster.Key, keepWorker func() bool) {
		err := errNotYet
		defer func() {
			if err == nil {
				d.queue.succeeded(key)
			} else {
				d.queue.retry(key, recheckPriority)
			}
		}()
		defer d.Auditor.SurvivePanic()
		if err = d.refresh(ctx, key, keepWorker); err != nil && !errors.Is(err, errNotYet) && ctx.Err() == nil {
			d.Auditor.Log.Error(err, "cannot diagnose", "kind", key.Kind, "namespace", key.Namespace, "name", key.Name)
		}
	})
}

// touch queues the diagnoses that a change to these objects bears on.
func (d *diagnoser) touch(keys []cluster.Key, priority int) {
	keys = slices.DeleteFunc(keys, func(key cluster.Key) bool { return !slices.Contains(diagnosedKinds, key.Kind) })
	inTurns(keys, priority, func(key cluster.Key, priority int) { d.queue.add(key, priority, settleDelay) })
}

// checkAnnotation queues a Certificate whose problem's annotation has changed, unless that was the leader's own write.
func (d *diagnoser) checkAnnotation(key cluster.Key, annotation string, priority int) {
	if announced := d.problems.get(key).announced; !slices.Contains(announced, hash(annotation)) {
		d.queue.add(key, priority, settleDelay)
	}
}

// controllersOf returns an object's chain of controllers, as from a solver's Pod up to a Gateway.
func (d *diagnoser) controllersOf(object client.Object) (keys []cluster.Key) {
	for key := controllerOf(object); key.Name != "" && !slices.Contains(keys, key); {
		keys = append(keys, key)
		key = controllerOf(d.Live.Store.Get(key))
	}
	return keys
}

// sweep has everything diagnosed again. What has or may have a problem goes first, so that a new leader's alerts have no gap.
// It still waits for the verdicts, whose writes would conflict with a problem's.
func (d *diagnoser) sweep() {
	for _, cert := range cluster.All[*cmapi.Certificate](&d.Live.Store) {
		if !diagnose.Settled(cert) || cert.Annotations[stored.ProblemKey] != "" {
			d.queue.add(cluster.KeyOf(cert), recheckPriority, settleDelay)
		}
	}
	for _, key := range d.problems.keys() {
		d.queue.add(key, recheckPriority, settleDelay)
	}
	select {
	case d.hurry <- struct{}{}:
	default:
	}
}

// patrol feeds the queue a few objects at a time, since a queue of all of them would take much memory.
func (d *diagnoser) patrol(ctx context.Context) {
	for next := time.Now().Add(shortestPatrol); ctx.Err() == nil; {
		pace := rate.NewLimiter(patrolsPerSecond, 1)
		select {
		case <-d.hurry:
			pace.SetLimit(rate.Inf)
		case <-time.After(time.Until(next)):
		case <-ctx.Done():
		}
		next = time.Now().Add(shortestPatrol)
		for _, kind := range diagnosedKinds {
			for _, key := range keysOf(&d.Live.Store, kind) {
				if len(d.hurry) > 0 || d.problems.get(key).uid != "" || pace.Wait(ctx) != nil {
					continue
				}
				_ = wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
					return d.queue.keys.Len() < maxBacklog, nil
				})
				d.queue.add(key, patrolPriority, 0)
			}
		}
	}
}

func (d *diagnoser) refresh(ctx context.Context, key cluster.Key, keepWorker func() bool) error {
	object := d.Live.Store.Get(key)
	if object == nil || object.GetDeletionTimestamp() != nil {
		d.problems.put(key, diagnosis{})
		return nil
	}
	eng, err := d.Engine()
	if err != nil || d.Live.Synced(key.Kind, cluster.Certificate) != nil {
		return errNotYet // the watch has logged it
	}
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	reader := d.secrets.reader(keepWorker)
	in := diagnose.Input{Engine: eng, Reader: reader}
	cert, isCertificate := object.(*cmapi.Certificate)
	if !isCertificate || !d.needsDNS(eng, cert) {
		in.Resolver = nil
	} else if !eng.Policy.Paused && d.preflight.get(key).uid != cert.UID {
		// The preflight goes first. Its answers are then cached, and the two writes do not conflict.
		d.queue.add(key, recheckPriority, settleDelay)
		return nil
	}
	var found diagnose.Assessment
	if isCertificate {
		found = d.monitor.Certificate(ctx, in, cert)
		if len(found.Notices) > 0 && in.Resolver == nil && explainsByDNS(eng, cert) {
			in.Resolver = eng.Resolver
			found = d.monitor.Certificate(ctx, in, cert)
		}
	} else {
		found = d.monitor.Owner(ctx, in, object)
	}
	d.Auditor.Metrics.Diagnoses.Inc()
	if err := errors.Join(reader.err(), ctx.Err()); err != nil {
		return err
	}
	// DNS may have taken long enough for the policy to change, and the sweep has then queued the object again.
	if current, err := d.Engine(); err != nil || current.Policy != eng.Policy {
		return errNotYet
	}

	latest, postponed, err := d.report(ctx, eng, object, found, keepWorker)
	again := recheckAfter(finding.Warn, eng.Now.Sub(latest.since), 0)
	if found.Underway {
		again = fastestRecheck
	} else if isCertificate && diagnose.Settled(cert) && d.preflight.get(key).Verdict.WorseThan(finding.Unknown) {
		again = 2 * slowestRecheck // each of the preflight's rechecks queues it, while the answers are cached
	}
	if latest.uid != "" {
		again = max(again, time.Duration(d.problems.len())*time.Second/rechecksPerSecond)
		d.queue.add(key, recheckPriority, soonest(again, postponed))
	}
	return err
}

// explainsByDNS is for a role that has no preflight. It asks only the policy's own resolvers,
// and only about an issuance that is in trouble, so that a departed tenant is not taken for the platform's fault.
func explainsByDNS(eng engine.Engine, cert *cmapi.Certificate) bool {
	config := eng.Policy.Preflight
	return config.Mode != policy.Disabled && len(config.Resolvers) > 0 && !diagnose.Settled(cert)
}

// needsDNS avoids a second lookup of every healthy name.
func (d *diagnoser) needsDNS(eng engine.Engine, cert *cmapi.Certificate) bool {
	if !eng.ChecksPreflight() {
		return false
	}
	key := cluster.KeyOf(cert)
	verdict := d.preflight.get(key).Verdict
	hadProblem := cert.Annotations[stored.ProblemKey] != "" || len(d.problems.get(key).alerts) > 0
	return !diagnose.Settled(cert) || verdict.WorseThan(finding.Unknown) || (hadProblem && verdict != finding.Pass)
}
