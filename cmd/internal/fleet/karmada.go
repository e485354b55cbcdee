package fleet

import (
	"cmp"
	"context"
	"errors"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// ListErr says why a live cluster's objects of a kind were not all read.
func (c *Cluster) ListErr(kind cluster.Kind) error {
	if gap, found := errors.AsType[cluster.Gap](c.Reader.ListErr(kind)); found && gap.Message != "" {
		return gap
	}
	return nil
}

// PropagationErr says why it is not known what the control plane, if there is one, propagates.
func (f *Fleet) PropagationErr() error {
	if f.ControlPlane == nil || f.Karmada.KnowsDeliveries() {
		return nil
	}
	return cmp.Or(f.ControlPlane.ListErr(cluster.ResourceBinding),
		errors.New("the control plane's dump holds no ResourceBindings and no Works"))
}

// An Adviser returns, for one member, what ends each of its shims' duplicate Certificates.
type Adviser func(ctx context.Context, f *Fleet, member *Cluster) map[types.NamespacedName]*diagnose.Advice

// seenFrom is the control plane as one member's rules see it.
type seenFrom struct {
	cluster.Reader
	fleet  *Fleet
	member *Cluster
	advice func() map[types.NamespacedName]*diagnose.Advice
}

func (s seenFrom) Pass() *diagnose.Pass { return s.fleet.controlPlanePass }

func (s seenFrom) Sends(kind string, object metav1.Object) bool {
	key := cluster.Key{Kind: cluster.Kind(kind), Namespace: object.GetNamespace(), Name: object.GetName()}
	return s.fleet.Karmada.Sends(s.member.KarmadaName, key, object)
}

func (s seenFrom) Undelivered(ctx context.Context, secret types.NamespacedName, user string) finding.Finding {
	copied, _ := s.member.Reader.View(ctx).Secret(secret.Namespace, secret.Name) // one that cannot be read proves nothing
	return s.fleet.Karmada.Undelivered(s.member.KarmadaName, certmanager.WriterOf(s.View(ctx), secret), copied, user)
}

func (s seenFrom) Original(key cluster.Key) metav1.Object { return s.fleet.ControlPlane.Store.Get(key) }

func (s seenFrom) Removal(owner cluster.Key) (diagnose.Removal, bool) {
	store := s.fleet.ControlPlane.Store
	template := store.Get(owner)
	if template == nil {
		return diagnose.Removal{}, false
	}
	for _, key := range certmanager.ActiveTriggers(owner.Kind, template) {
		if by := s.fleet.Karmada.Overriding(s.member.KarmadaName, template, key).Removes; by.Name != "" {
			return diagnose.Removal{Policy: by.String(), Outlived: karmada.Outlived(store.Get(by), template)}, true
		}
	}
	return diagnose.Removal{}, false
}

func (s seenFrom) Advice(cert *cmapi.Certificate) *diagnose.Advice {
	return s.advice()[client.ObjectKeyFromObject(cert)]
}
