package check

import (
	"context"
	"fmt"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// An input is all that a run has read.
type input struct {
	// objects are the files', then those that only the live cluster has.
	objects []client.Object
	// declared has the files' objects. Only these are reported on.
	declared map[cluster.Key]*manifest.Entry
	// templated are the files' objects that hold a placeholder, by kind.
	templated map[cluster.Kind][]*manifest.Entry
	notes     []string

	// live is nil without --context.
	live *fleet.Cluster
	// unlisted are the kinds that the live cluster refused to list.
	unlisted []cluster.Kind
	// rewritten are the live Certificates of owners that the files declare.
	rewritten map[cluster.Key]*cmapi.Certificate
}

func (o *options) read(ctx context.Context) (*input, error) {
	repository, err := o.reader.ReadRepository(o.paths, o.exclude)
	if err != nil {
		return nil, err
	}
	in := &input{
		declared:  make(map[cluster.Key]*manifest.Entry, len(repository.Entries)),
		templated: map[cluster.Kind][]*manifest.Entry{},
		rewritten: map[cluster.Key]*cmapi.Certificate{},
		notes:     repository.Notes,
	}
	for i := range repository.Entries {
		entry := &repository.Entries[i]
		key := cluster.KeyOf(entry.Object)
		in.objects, in.declared[key] = append(in.objects, entry.Object), entry
		if entry.Templated {
			in.templated[key.Kind] = append(in.templated[key.Kind], entry)
		}
	}
	if o.context.name != "" {
		err = o.addLive(ctx, in)
	}
	return in, err
}

func (in *input) note(format string, args ...any) {
	in.notes = append(in.notes, fmt.Sprintf(format, args...))
}

// ownerKey names the Gateway, ListenerSet or Ingress that controls a Certificate. It is zero if none does.
func ownerKey(cert *cmapi.Certificate) cluster.Key {
	if ref := certmanager.ControllerRef(cert); ref != nil {
		return cluster.Key{Kind: cluster.Kind(ref.Kind), Namespace: cert.Namespace, Name: ref.Name}
	}
	return cluster.Key{}
}
