package diagnose

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

// liveWithSecrets is the server's cache, where Secrets may be read.
type liveWithSecrets struct {
	*cluster.Live
	secrets *cluster.Store
}

func (l liveWithSecrets) View(context.Context) *cluster.View {
	return l.TLSView(func(key cluster.Key) (client.Object, error) { return l.secrets.Get(key), nil })
}

// expectTheLeaderAgrees diagnoses the objects one at a time, from the server's stripped cache of a stand-in API server.
// Every row of every rule goes through it, so it fails when a rule starts to read what that cache drops.
func expectTheLeaderAgrees(t *testing.T, in Input, objects []client.Object, scanned []*Problem) {
	t.Helper()
	var copies []client.Object
	for _, object := range objects {
		object = object.DeepCopyObject().(client.Object)
		switch cluster.KeyOf(object).Kind {
		case cluster.ConfigMap:
			return // the server may not read cert-manager's configuration
		case cluster.Pod, cluster.HTTPRoute, cluster.Deployment: // rows leave out the labels that select these
			object.SetLabels(labels.Merge(labels.Set{cmacme.SolverIdentificationLabelKey: "true", "app.kubernetes.io/name": "kong"}, object.GetLabels()))
		default:
		}
		object.SetManagedFields(nil) // the stand-in refuses those of the rows
		object.SetFinalizers([]string{"example.com/kept"})
		copies = append(copies, object)
	}
	live := cluster.NewLive(apitest.New(t, copies...), "certfence", cluster.Kinds(cluster.ForDiagnosis)...)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { _ = live.Start(t.Context()) })
	err := wait.PollUntilContextTimeout(t.Context(), time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return live.Ready(nil) == nil, nil })
	if err != nil {
		t.Fatal(err)
	}

	monitor := &Monitor{Reader: live}
	in.Reader = liveWithSecrets{live, in.Reader.View(t.Context()).Store()}
	var found []finding.Reason
	add := func(a Assessment) {
		for _, fault := range a.ClusterFaults {
			found = append(found, fault.Reason)
		}
		for _, notice := range a.Notices {
			found = append(found, notice.Reason)
		}
	}
	for _, cert := range cluster.All[*cmapi.Certificate](&live.Store) {
		add(monitor.Certificate(t.Context(), in, cert))
	}
	for _, owner := range live.Store.Owners() {
		add(monitor.Owner(t.Context(), in, owner.Object.(client.Object)))
	}
	var want []finding.Reason
	for _, problem := range scanned {
		served := slices.ContainsFunc(TLSListeners(live.CacheView(), ""), func(l *Listener) bool { return l.Secret == problem.Secret })
		// The leader looks at Certificates and listeners, and sees no tenant's Pods.
		if (problem.Certificate != "" || served || problem.Symptom == ClusterFault || problem.Object.Kind.IsOwner()) && problem.Reason != finding.NotReloaded {
			want = append(want, problem.Reason)
		}
	}
	if (len(found) == 0) != (len(want) == 0) || slices.ContainsFunc(found, func(r finding.Reason) bool { return !slices.Contains(want, r) }) {
		t.Errorf("the leader finds %v, and scan %v", found, want)
	}
}
