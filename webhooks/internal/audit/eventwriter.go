package audit

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
)

const (
	reportingController = "certfence.io/certfence"
	writeTimeout        = 5 * time.Second
	// The API server's limits.
	maxNoteBytes     = 1024
	maxInstanceBytes = 128
)

type eventWriter struct {
	client   client.Client
	instance string
}

// write adds occurrences to the event's series, which it starts if need be.
func (w eventWriter) write(ctx context.Context, event Event, count int32) error {
	ctx, cancel := context.WithTimeout(ctx, writeTimeout)
	defer cancel()
	anotherReplicaWrote := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultRetry, anotherReplicaWrote, func() error {
		var stored eventsv1.Event
		key := client.ObjectKey{Namespace: event.Regarding.Namespace, Name: eventName(event)}
		err := w.client.Get(ctx, key, &stored)
		if apierrors.IsNotFound(err) {
			return w.client.Create(ctx, w.first(event, count))
		}
		if err != nil || event.Once {
			return err
		}
		total := int64(count) + 1
		if stored.Series != nil {
			total = int64(count) + int64(stored.Series.Count)
		}
		patch := client.MergeFromWithOptions(stored.DeepCopy(), client.MergeFromWithOptimisticLock{})
		stored.Series = &eventsv1.EventSeries{
			Count: int32(min(total, math.MaxInt32)), LastObservedTime: metav1.NowMicro(),
		}
		return w.client.Patch(ctx, &stored, patch)
	})
}

func (w eventWriter) first(event Event, count int32) *eventsv1.Event {
	first := &eventsv1.Event{
		ObjectMeta:          metav1.ObjectMeta{Namespace: event.Regarding.Namespace, Name: eventName(event)},
		EventTime:           metav1.NowMicro(),
		ReportingController: reportingController,
		ReportingInstance:   finding.Printable(w.instance, maxInstanceBytes),
		Regarding:           event.Regarding,
		Type:                event.Type,
		Action:              event.Action,
		Reason:              event.Reason,
		Note:                finding.Printable(event.Note, maxNoteBytes),
	}
	if event.Related != (corev1.ObjectReference{}) {
		first.Related = &event.Related
	}
	if count > 1 {
		first.Series = &eventsv1.EventSeries{Count: count, LastObservedTime: first.EventTime}
	}
	return first
}

// eventName is the same on every replica and after a restart, so that they all add to one series.
func eventName(event Event) string {
	name := event.Regarding.Name
	sum := sha256.Sum256(fmt.Append(nil, event.identity()))
	return fmt.Sprintf("%s.%x", strings.TrimRight(name[:min(len(name), 200)], ".-"), sum[:8])
}
