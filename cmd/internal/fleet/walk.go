package fleet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
)

const (
	// clustersAtOnce is how many live clusters are waited for at a time.
	clustersAtOnce = 16
	// A Walk keeps this many live clusters, or dumps, in memory beside the control plane.
	liveInMemory  = 4
	dumpsInMemory = 2
)

// Walk has each readable cluster examined, a few at a time, and then keeps only its name, role and
// policy. So a fleet of any size fits in memory. While it examines, the Fleet has its control plane
// and no other cluster. A cluster may be examined twice, so examine must do nothing but give its result.
// The results are in the order of the Fleet's Clusters, and zero for those that could not be read.
func Walk[T any](
	cmd *cobra.Command, flags *Flags, progress *cli.Progress, examine func(context.Context, *Fleet, *Cluster) T,
) (*Fleet, []T, error) {
	w := &walker{survey: survey{Flags: flags, progress: progress}}
	f, err := w.run(cmd, func(ctx context.Context, f *Fleet, c *Cluster, s *source) *Cluster {
		if c.Err == nil {
			s.result = examine(ctx, f, c)
		}
		if c == f.ControlPlane {
			return c
		}
		return c.summary()
	})
	if err != nil {
		return nil, nil, err
	}
	results := make([]T, len(w.sources))
	for i, s := range w.sources {
		results[i], _ = s.result.(T)
	}
	return f, results, nil
}

// A source is a live cluster or a dump.
type source struct {
	// cluster is nil for files that have not been visited.
	cluster *Cluster
	// read is nil for a live cluster.
	read func() (*Cluster, error)
	// first is true of the control plane, which the others are compared with.
	first  bool
	result any
}

// A visitor gives what is kept of a cluster.
type visitor func(context.Context, *Fleet, *Cluster, *source) *Cluster

type walker struct {
	survey
	sources  []*source
	now      time.Time
	resolver *resolver.Resolver
	// replay is nil unless DNS is answered from a dump.
	replay replay
	// room limits the live clusters in memory.
	room chan struct{}
}

// errLateControlPlane ends a pass that began without the control plane. A dump's role is not known until it is read.
var errLateControlPlane = errors.New("the control plane was not read first")

func (w *walker) run(cmd *cobra.Command, visit visitor) (*Fleet, error) {
	if err := w.Policy.Load(cmd.InOrStdin()); err != nil {
		return nil, err
	}
	if !w.at.IsZero() && len(w.dumps) == 0 {
		return nil, errors.New("--at needs -f, since a live cluster shows only the present")
	}
	if err := w.findSources(cmd); err != nil {
		return nil, err
	}
	w.now, w.resolver = cmp.Or(w.at, time.Now()), resolver.New(resolver.Options{Intercept: w.intercept})
	context.AfterFunc(cmd.Context(), w.resolver.Close)
	f, err := w.pass(cmd.Context(), visit)
	for errors.Is(err, errLateControlPlane) {
		f, err = w.pass(cmd.Context(), visit)
	}
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(w.sources, func(a, b *source) int { return byRoleAndName(a.cluster, b.cluster) })
	for _, s := range w.sources {
		f.Clusters = append(f.Clusters, s.cluster)
	}
	if len(f.Readable()) == 0 {
		return nil, fmt.Errorf("cannot read %s: %w", f.Clusters[0].Name, f.Clusters[0].Err)
	}
	return f, cmd.Context().Err()
}

func (w *walker) intercept(address string, question preflight.Question, ask func() preflight.Answer) preflight.Answer {
	if w.replay != nil {
		ask = func() preflight.Answer { return w.replay.answer(address, question) }
	}
	answer := ask()
	if w.Record != nil {
		w.Record.record(address, question, answer)
	}
	return answer
}

func (w *walker) findSources(cmd *cobra.Command) error {
	if len(w.dumps) == 0 {
		w.room = make(chan struct{}, liveInMemory)
		err := w.findClusters(cmd.Context())
		for _, c := range w.clusters {
			w.sources = append(w.sources, &source{cluster: c, first: c.Role == policy.ControlPlane})
		}
		w.clusters = nil
		return err
	}
	reader := manifest.Reader{
		Stdin: cmd.InOrStdin(), Namespace: metav1.NamespaceDefault, MaxDocumentMiB: w.maxDocumentMiB,
	}
	if folder, err := dumpFolder(w.dumps); err != nil {
		return err
	} else if folder != "" {
		return w.openDump(cmd, folder, reader)
	}
	sets, err := groupFiles(w.dumps, reader)
	if err != nil {
		return err
	}
	for _, files := range sets {
		w.sources = append(w.sources, &source{read: files.read, first: files.name == string(policy.ControlPlane)})
	}
	if !slices.ContainsFunc(w.sources, func(s *source) bool { return s.first }) {
		w.sources[0].first = true
	}
	return nil
}

// pass reads the control plane, and then visits every cluster.
func (w *walker) pass(ctx context.Context, visit visitor) (*Fleet, error) {
	f := &Fleet{
		Namespace: w.namespace, Now: w.now, Resolver: w.resolver,
		Karmada: karmada.New(&cluster.Store{}, func(cluster.Kind) bool { return false }),
	}
	w.progress.Show("Reading %s", finding.Count(len(w.sources), "cluster"))
	loaded, err := w.loadFirst(ctx, f)
	if err != nil {
		return nil, err
	}

	w.total = len(w.sources)
	w.done.Store(0)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(clustersAtOnce)
	if len(w.dumps) > 0 {
		group.SetLimit(dumpsInMemory)
	}
	for i, s := range w.sources {
		c := loaded[i]
		loaded[i] = nil
		group.Go(func() (err error) {
			if c == nil {
				var release func()
				c, release, err = w.load(ctx, s)
				defer release()
				if err != nil {
					return err
				}
				if c.Role == policy.ControlPlane && c.Err == nil {
					s.first = true
					return errLateControlPlane
				}
			}
			if c != f.ControlPlane {
				f.prepare(c, &w.Policy)
			}
			s.cluster = visit(ctx, f, c, s)
			w.done.Add(1)
			w.showProgress()
			return nil
		})
	}
	return f, group.Wait()
}

// loadFirst reads the sources that may be the control plane. The result has nil for the others.
func (w *walker) loadFirst(ctx context.Context, f *Fleet) ([]*Cluster, error) {
	loaded := make([]*Cluster, len(w.sources))
	for i, s := range w.sources {
		if !s.first {
			continue
		}
		c, release, err := w.load(ctx, s)
		release()
		if err != nil {
			return nil, err
		}
		loaded[i] = c
		if c.Role == policy.ControlPlane && c.Err == nil {
			if err := f.adopt(c); err != nil {
				return nil, err
			}
			f.prepare(c, &w.Policy)
		}
	}
	return loaded, nil
}

// load reads a cluster once there is room for it. Call release when done with it, even after an error.
func (w *walker) load(ctx context.Context, s *source) (c *Cluster, release func(), err error) {
	release = func() {}
	if err := ctx.Err(); err != nil {
		return nil, release, err
	}
	if s.read != nil {
		c, err = s.read()
		return c, release, err
	}
	// A cluster that does not answer takes no room while it is waited for.
	c = s.cluster
	if c.Err == nil {
		c.Err = c.Reader.Load(ctx, w.scope(cluster.Namespace))
		if c.Err != nil && c.mayLackProxy {
			c.Err = fmt.Errorf("%w; the cluster proxy may not reach a member in pull mode, "+
				"so give each cluster its own --context", c.Err)
		}
	}
	if c.Err == nil {
		w.room <- struct{}{}
		release = func() { <-w.room }
		c.Err = w.fill(ctx, c)
	}
	if c.Err != nil {
		c = c.summary()
	}
	return c, release, ctx.Err()
}
