//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

// An answer is what someone who creates an object is told.
type answer struct {
	// denial is empty if the object was admitted.
	denial   string
	warnings []string
}

func (a answer) String() string {
	if a.denial != "" {
		return "denied: " + a.denial
	}
	return fmt.Sprintf("admitted with the warnings %q", a.warnings)
}

// An expectation says what is wrong with an answer, if anything.
type expectation func(answer) error

func expect(description string, holds func(answer) bool) expectation {
	return func(a answer) error {
		if !holds(a) {
			return fmt.Errorf("%s\nwant it %s", a, description)
		}
		return nil
	}
}

var (
	admitted = expect("admitted", func(a answer) bool { return a.denial == "" })
	// admittedSilently rules out that certfence merely failed open.
	admittedSilently  = expect("admitted with no warning", func(a answer) bool { return a.denial == "" && len(a.warnings) == 0 })
	admittedUnchecked = admittedWith("certfence admitted this unchecked")
)

func admittedWith(warning string) expectation {
	return expect(fmt.Sprintf("admitted with the warning %q", warning), func(a answer) bool {
		return a.denial == "" && slices.ContainsFunc(a.warnings, func(w string) bool { return strings.Contains(w, warning) })
	})
}

func deniedFor(reason finding.Reason) expectation {
	return expect("denied for "+string(reason), func(a answer) bool { return strings.HasPrefix(a.denial, string(reason)+": ") })
}

// submit creates the object, as the manager that its managedFields name if they name one.
func (s *site) submit(ctx context.Context, object client.Object, options ...client.CreateOption) (a answer, err error) {
	if managers := object.GetManagedFields(); len(managers) > 0 {
		options = append(options, client.FieldOwner(managers[0].Manager))
	}
	err = s.submitter.Create(context.WithValue(ctx, warningKeeper{}, &a), object, options...)
	if apierrors.IsForbidden(err) {
		if _, denial, found := strings.Cut(err.Error(), `certfence.io" denied the request: `); found {
			a.denial, err = denial, nil
		}
	}
	return a, err
}

// creating checks the answer to creating the object, which is updated if it is admitted.
func (s *site) creating(object client.Object, want expectation, options ...client.CreateOption) lab.Check {
	return func(ctx context.Context) error {
		a, err := s.submit(ctx, object, options...)
		if err == nil {
			err = want(a)
		}
		if err != nil {
			return fmt.Errorf("creating %T %s: %w", object, client.ObjectKeyFromObject(object), err)
		}
		return nil
	}
}

// dryRun is creating for a check that may be repeated. It leaves the object alone.
func (s *site) dryRun(object client.Object, want expectation) lab.Check {
	return func(ctx context.Context) error { return s.creating(copyOf(object), want, client.DryRunAll)(ctx) }
}

// everyReplica checks each replica's own answer. The API server would stay with one of them.
func (s *site) everyReplica(caller *lab.Caller, object client.Object, want expectation) lab.Check {
	return func(ctx context.Context) (err error) {
		for _, replica := range s.certfence.Replicas {
			err = errors.Join(err, ask(ctx, caller, replica, object, want))
		}
		return err
	}
}

func ask(ctx context.Context, caller *lab.Caller, replica *lab.Replica, object client.Object, want expectation) error {
	response, err := caller.Validate(ctx, replica, object)
	if err == nil {
		err = want(answerIn(response))
	}
	if err != nil {
		return fmt.Errorf("asking %s about %s: %w", replica.WebhookURL(), client.ObjectKeyFromObject(object), err)
	}
	return nil
}

func answerIn(response *admissionv1.AdmissionResponse) answer {
	if response.Allowed {
		return answer{warnings: response.Warnings}
	}
	return answer{denial: response.Result.Message}
}

func copyOf[T client.Object](object T) T { return object.DeepCopyObject().(T) }

// A warningKeeper adds the API server's warnings to the answer in a request's context.
type warningKeeper struct{}

func (key warningKeeper) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if a, ok := ctx.Value(key).(*answer); ok {
		a.warnings = append(a.warnings, text)
	}
}
