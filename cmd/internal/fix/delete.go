package fix

import (
	"context"
	"errors"
	"fmt"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

var errReplaced = errors.New("another Certificate has taken its name since the plan was made")

// carryOut deletes the Certificate, and leaves its request, Order and Challenges to the garbage collector.
func (d *deletion) carryOut(ctx context.Context, member client.Client) error {
	for _, name := range d.secrets {
		if err := d.keepSecret(ctx, member, name); err != nil {
			return fmt.Errorf("its Secret %s could not be made safe: %w", name, err)
		}
	}
	cert := &cmapi.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: d.Namespace, Name: d.Name}}
	err := deleteByUID(ctx, member, cert, d.UID)
	if apierrors.IsConflict(err) {
		return errReplaced
	}
	return cluster.IgnoreGone(err, cluster.Certificate, d.Name)
}

// deleteByUID fails with a Conflict if another object has taken the name.
func deleteByUID(ctx context.Context, c client.Writer, object client.Object, uid types.UID) error {
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	return c.Delete(ctx, object, client.Preconditions{UID: &uid}, inBackground)
}

// keepSecret gives a Secret that the Certificate owns a second owner, its own
// Namespace, so that the garbage collector keeps it. To take the first owner
// away, or to orphan the Secret, would race with cert-manager putting it back.
func (d *deletion) keepSecret(ctx context.Context, member client.Client, name string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		secret := &metav1.PartialObjectMetadata{}
		secret.SetGroupVersionKind(cluster.Secret.GroupVersionKind())
		err := member.Get(ctx, client.ObjectKey{Namespace: d.Namespace, Name: name}, secret)
		if err != nil || !ownedBy(secret, d.UID) {
			return cluster.IgnoreGone(err, cluster.Secret, name)
		}
		var namespace corev1.Namespace
		if err := member.Get(ctx, client.ObjectKey{Name: d.Namespace}, &namespace); err != nil {
			return err
		}
		if ownedBy(secret, namespace.UID) {
			return nil
		}
		patch := client.MergeFromWithOptions(secret.DeepCopy(), client.MergeFromWithOptimisticLock{})
		secret.OwnerReferences = append(secret.OwnerReferences, metav1.OwnerReference{
			APIVersion: corev1.SchemeGroupVersion.String(), Kind: string(cluster.Namespace),
			Name: namespace.Name, UID: namespace.UID,
		})
		return member.Patch(ctx, secret, patch)
	})
}

func ownedBy(object metav1.Object, owner types.UID) bool {
	isOwner := func(ref metav1.OwnerReference) bool { return ref.UID == owner }
	return slices.ContainsFunc(object.GetOwnerReferences(), isOwner)
}
