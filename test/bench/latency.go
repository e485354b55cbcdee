package main

import (
	"context"
	"fmt"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/test/lab"
)

const bypassLabel = "bench.certfence.io/bypass"

// measureAddedLatency alternates real creates that pass both webhooks with
// ones that the registrations are told to skip. The name's DNS is cached.
func (s *site) measureAddedLatency(ctx context.Context, r *report) error {
	progress("Creating Certificates through the API server, with and without the webhooks")
	if err := s.lab.Point(lab.EdgeAddress, tenantHostname(0)); err != nil {
		return err
	}
	if err := s.allowBypass(ctx); err != nil {
		return err
	}
	const warmUp, samples = 100, 500
	took := map[bool][]float64{}
	for i := range 2 * (warmUp + samples) {
		cert, bypass := s.tenantCertificate(0, s.gateways[0]), i%2 == 0
		cert.Name = fmt.Sprint("latency-", i)
		if bypass {
			cert.Labels = map[string]string{bypassLabel: "true"}
		}
		started := time.Now()
		if err := s.createAsShim(ctx, cert); err != nil {
			return err
		}
		if i >= 2*warmUp {
			took[bypass] = append(took[bypass], millis(time.Since(started)))
			if judged := cert.Annotations[verdictKey] == "Pass"; judged == bypass {
				return fmt.Errorf("%s has annotations %v", cert.Name, cert.Annotations)
			}
		}
		if err := s.cluster.Delete(ctx, cert); err != nil {
			return err
		}
	}
	with, without := median(took[false]), median(took[true])
	r.add("latency added to a create, in ms", with-without, nil, "%.1f and %.1f ms, through both webhooks", with, without)
	return nil
}

func (s *site) allowBypass(ctx context.Context) error {
	selector := &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{Key: bypassLabel, Operator: metav1.LabelSelectorOpDoesNotExist}}}
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: lab.Meta("", "certfence")}
	if err := s.cluster.Edit(ctx, mutating, func() { mutating.Webhooks[0].ObjectSelector = selector }); err != nil {
		return err
	}
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: lab.Meta("", "certfence")}
	return s.cluster.Edit(ctx, validating, func() { validating.Webhooks[0].ObjectSelector = selector })
}
