package lab

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/certfence/certfence/policy"
)

const (
	// LabPolicyName sorts first. Its policy names the lab's DNS and edge, so
	// that certfence never asks the system's resolvers. It also declares
	// the lab's CA, without which the preflight would hold nothing.
	LabPolicyName = "0-lab"
	// PolicyName is the ConfigMap that [Certfence.SetPolicy] writes. It overrides 00-fleet and yields to 99-local.
	PolicyName = "50-test"
)

// PolicyConfigMap returns a policy ConfigMap with this text, valid or not.
func PolicyConfigMap(name, text string) *corev1.ConfigMap {
	configMap := &corev1.ConfigMap{ObjectMeta: Meta(CertfenceNamespace, name), Data: map[string]string{policy.ConfigMapKey: text}}
	configMap.Labels = policyLabels()
	return configMap
}

func policyLabels() client.MatchingLabels {
	return client.MatchingLabels{policy.ConfigMapLabel: "true"}
}

// SetPolicy replaces the text of [PolicyName], as in
//
//	{version: 1, topology: {mode: enforce}}
//
// and waits until it is in force on every running replica. It must be valid.
func (f *Certfence) SetPolicy(ctx context.Context, text string) error {
	if err := f.writePolicy(ctx, PolicyName, text); err != nil {
		return err
	}
	return Eventually(ctx, startTimeout, f.PolicyInForce)
}

// PolicyInForce checks that every running replica reports the policy that the
// cluster's ConfigMaps add up to, all of which must be valid.
func (f *Certfence) PolicyInForce(ctx context.Context) error {
	var configMaps corev1.ConfigMapList
	if err := f.cluster.List(ctx, &configMaps, client.InNamespace(CertfenceNamespace), policyLabels()); err != nil {
		return err
	}
	set := policy.Set{}
	for i := range configMaps.Items {
		if err := set.Put(&configMaps.Items[i]); err != nil {
			return fmt.Errorf("policy %s: %w", configMaps.Items[i].Name, err)
		}
	}
	want := Labels{"hash": model.LabelValue(set.Policy().Hash())}
	for _, replica := range f.running() {
		metrics, err := replica.Metrics(ctx)
		if err != nil {
			return err
		}
		const info = "certfence_policy_info"
		if metrics.Sum(info, want) == 0 {
			return fmt.Errorf("%s reports %v, want %v", replica.tether.name, metrics.Select(info, nil), want)
		}
	}
	return nil
}

func (f *Certfence) writeFirstPolicies(ctx context.Context, text string) error {
	err := f.writePolicy(ctx, LabPolicyName, fmt.Sprintf(
		"{version: 1, preflight: {resolvers: [%q], edge: {addresses: [%q]}, authorities: [{directory: %q}]}}",
		f.cluster.lab.DNS.Addr(), EdgeAddress, f.cluster.lab.CA.Directory))
	if text != "" {
		err = errors.Join(err, f.writePolicy(ctx, PolicyName, text))
	}
	return err
}

func (f *Certfence) writePolicy(ctx context.Context, name, text string) error {
	if _, err := policy.Parse(text); err != nil {
		return fmt.Errorf("policy %s: %w", name, err)
	}
	configMap := PolicyConfigMap(name, text)
	_, err := controllerutil.CreateOrUpdate(ctx, f.cluster, configMap, func() error {
		configMap.Data = PolicyConfigMap(name, text).Data
		return nil
	})
	return err
}
