//go:build integration

package integration

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

const (
	invalidPolicies = "certfence_policy_invalid_configmaps"
	lastGoodPolicy  = "certfence-last-good-policy"
)

// addPolicy creates a ConfigMap for the length of the test, and does not wait for it to take effect.
func (s *site) addPolicy(t *testing.T, name, text string) *corev1.ConfigMap {
	t.Helper()
	// Events outlive their ConfigMap, so a namesake's would be taken for its own.
	configMap := lab.PolicyConfigMap("", text)
	configMap.GenerateName = name + "-"
	s.create(t, configMap)
	s.deleteAfterwards(t, configMap)
	return configMap
}

func (s *site) editPolicy(ctx context.Context, configMap *corev1.ConfigMap, text string) error {
	before := client.MergeFrom(configMap.DeepCopy())
	configMap.Data[policy.ConfigMapKey] = text
	return s.Patch(ctx, configMap, before)
}

// reportedInvalid checks that every replica has refused the ConfigMap, and that an Event says why.
func (s *site) reportedInvalid(t *testing.T, configMap *corev1.ConfigMap, why string) {
	t.Helper()
	within(t, policyTakes, s.metricIs(invalidPolicies, nil, float64(len(s.certfence.Replicas))))
	if event := s.event(t, configMap, "InvalidPolicy"); event.Type != corev1.EventTypeWarning || !strings.Contains(event.Note, why) {
		t.Errorf("the Event is a %s that says %q, want a Warning with %q", event.Type, event.Note, why)
	}
}

func TestPolicyTakesEffectWithoutARestart(t *testing.T) {
	s := member(t, auditing)
	shop := s.doomedTenant(t)
	caller := s.newCaller(t)
	configMap := s.addPolicy(t, "60-changing", auditing)
	rejected := deniedFor(finding.GatewayNotFound)
	exempting := func(fields string, values ...any) string {
		return "{version: 1, topology: {mode: enforce}, exemptions: [{why: test, " + fmt.Sprintf(fields, values...) + "}]}"
	}

	// Each step's answer differs from the last, so none can pass on the old policy.
	for _, step := range []struct {
		name, text string
		want       expectation
	}{
		{"enforce", enforcing, rejected},
		{"audit", "{version: 1, topology: {mode: audit}}", admittedWith("would reject")},
		{"disabled", "{version: 1, topology: {mode: disabled}}", admittedSilently},
		{"hold", "{version: 1, topology: {mode: enforce, action: hold}}", admittedWith("will hold the Order")},
		{"paused", "{version: 1, paused: true, topology: {mode: enforce}}", admittedSilently},
		{"namespace exempt", exempting("namespaces: [%s]", shop.namespace), admittedWith(engine.Exempt)},
		{"exemption expired", exempting("namespaces: [%s], until: '2020-01-01T00:00:00Z'", shop.namespace), rejected},
		{"issuer exempt", exempting("issuers: [Issuer/*/acme]"), admittedWith(engine.Exempt)},
		{"another hostname exempt", exempting("namespaces: [%s], hostnames: [other.example.com]", shop.namespace), rejected},
		{"hostname exempt", exempting("hostnames: [%s]", shop.hostname), admittedWith(engine.Exempt)},
	} {
		t.Run(step.name, func(t *testing.T) {
			must(t, s.editPolicy(t.Context(), configMap, step.text))
			within(t, policyTakes, s.everyReplica(caller, shop.certificate(), step.want))
			now(t, s.dryRun(shop.certificate(), step.want))
		})
	}
}

func TestPoliciesMergeInNameOrder(t *testing.T) {
	s := member(t, auditing)
	shop, other := s.doomedTenant(t), s.doomedTenant(t)

	// The later name comes first, so that order of arrival would give the other result.
	local := s.addPolicy(t, "99-local", "{version: 1, topology: {action: reject}}")
	s.addPolicy(t, "00-fleet", "{version: 1, topology: {mode: enforce, action: hold}}")
	within(t, policyTakes, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

	must(t, s.Delete(t.Context(), local))
	within(t, policyTakes, s.dryRun(shop.certificate(), admittedWith("will hold the Order")))

	// Exemptions alone add up.
	for _, exempt := range []*tenant{shop, other} {
		s.addPolicy(t, "70-exempt", fmt.Sprintf("{version: 1, exemptions: [{namespaces: [%s], why: test}]}", exempt.namespace))
	}
	within(t, policyTakes, s.certfence.PolicyInForce)
	now(t, s.dryRun(shop.certificate(), admittedWith(engine.Exempt)), s.dryRun(other.certificate(), admittedWith(engine.Exempt)))
}

func TestOnlyLabelledConfigMapsOfItsOwnNamespaceArePolicy(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	const paused = "{version: 1, paused: true}"
	tenants := lab.PolicyConfigMap("99-tenant", paused)
	tenants.Namespace = shop.namespace
	s.create(t, tenants)
	local := s.addPolicy(t, "99-local", paused)
	within(t, policyTakes, s.dryRun(shop.certificate(), admittedSilently))

	must(t, s.Edit(t.Context(), local, func() { local.Labels = nil }))
	within(t, policyTakes, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))
}

func TestInvalidPolicyKeepsItsLastGoodVersion(t *testing.T) {
	for _, test := range []struct{ name, text, why string }{
		{"unknown field", "{version: 1, topology: {mod: audit}}", "topology.mod"},
		{"bad value", "{version: 1, topology: {mode: relaxed}}", "topology.mode"},
		{"huge", "version: 1\n#" + strings.Repeat("-", maxPolicyBytes), fmt.Sprint("the limit is ", maxPolicyBytes)},
		{"deeply nested", "version: 1\nexemptions: " + strings.Repeat("[", 100_000) + strings.Repeat("]", 100_000), "depth"},
		{"a billion aliases", billionAliases(), "alias"},
	} {
		t.Run(test.name, func(t *testing.T) {
			s := member(t, auditing)
			shop := s.doomedTenant(t)
			configMap := s.addPolicy(t, "60-spoilt", enforcing)
			eventually(t, s.certfence.PolicyInForce, s.metricIs(invalidPolicies, nil, 0))

			must(t, s.editPolicy(t.Context(), configMap, test.text))
			s.reportedInvalid(t, configMap, test.why)
			now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

			s.addPolicy(t, "99-local", "{version: 1, paused: true}")
			within(t, policyTakes, s.dryRun(shop.certificate(), admittedSilently))
		})
	}
}

func TestLastGoodVersionSurvivesARestart(t *testing.T) {
	s := member(t, auditing)
	shop, caller := s.doomedTenant(t), s.newCaller(t)
	configMap := s.addPolicy(t, "60-spoilt", enforcing)
	store := &corev1.ConfigMap{ObjectMeta: lab.Meta(lab.CertfenceNamespace, lastGoodPolicy)}
	eventually(t, s.certfence.PolicyInForce, func(ctx context.Context) error {
		if err := s.Has(store)(ctx); err != nil || store.Data[configMap.Name] != "" {
			return err
		}
		return fmt.Errorf("the store has %v", store.Data)
	})
	must(t, s.editPolicy(t.Context(), configMap, "{version: 1, topology: {mod: enforce}}"))
	s.reportedInvalid(t, configMap, "its last good version stays in force")

	must(t, s.stopReplicas(t.Context()))
	must(t, s.startReplicas(t.Context()))
	now(t, s.everyReplica(caller, shop.certificate(), deniedFor(finding.GatewayNotFound)))

	must(t, s.stopReplicas(t.Context()))
	must(t, s.Delete(t.Context(), store))
	must(t, s.startReplicas(t.Context()))
	now(t, s.everyReplica(caller, shop.certificate(), admittedWith("would reject")))
}

func TestApplyingAFaultyPolicyWarns(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	const mistyped = "{version: 1, topology: {mode: relaxed}}"
	naming := func(issuer string) *corev1.ConfigMap {
		return lab.PolicyConfigMap("60-new", fmt.Sprintf("topology: {controlPlaneIssuers: [Issuer/%s/%s]}", shop.namespace, issuer))
	}
	unlabelled, tenants := lab.PolicyConfigMap("60-new", mistyped), lab.PolicyConfigMap("60-new", mistyped)
	unlabelled.Labels, tenants.Namespace = nil, shop.namespace

	// The API server waits only 1 s for this webhook, which a busy machine may miss.
	eventually(t,
		s.dryRun(lab.PolicyConfigMap("60-new", mistyped), admittedWith(`topology.mode: Invalid value: "relaxed"`)),
		s.dryRun(naming("acne"), admittedWith("topology.controlPlaneIssuers[0]: this cluster has no Issuer/")),
		s.dryRun(naming("acme"), admittedSilently),
		s.dryRun(unlabelled, admittedWith("is ignored until it has the label")))
	now(t, s.dryRun(tenants, admittedSilently))
}

func billionAliases() string {
	lines := []string{"version: 1", "level0: &level0 x"}
	for level := range 9 {
		lines = append(lines, fmt.Sprintf("level%[1]d: &level%[1]d [%s]", level+1, strings.Repeat(fmt.Sprintf("*level%d, ", level), 10)))
	}
	return strings.Join(lines, "\n")
}

func TestPolicyThatWasNeverValidIsLeftOut(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	configMap := s.addPolicy(t, "99-local", "{version: 1, pause: true}")
	s.reportedInvalid(t, configMap, "it is left out")
	now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

	must(t, s.editPolicy(t.Context(), configMap, "{version: 1, paused: true}"))
	within(t, policyTakes, s.dryRun(shop.certificate(), admittedSilently))
	within(t, policyTakes, s.metricIs(invalidPolicies, nil, 0))
}

// This is a member's test because the defaults would have other roles ask the machine's resolver.
func TestDeletingEveryPolicyRestoresTheDefaults(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	labs := lab.PolicyConfigMap(lab.LabPolicyName, "")
	now(t, s.Has(labs))
	afterwards(t, func(ctx context.Context) error {
		return s.Create(ctx, lab.PolicyConfigMap(labs.Name, labs.Data[policy.ConfigMapKey]))
	})

	must(t, s.DeleteAllOf(t.Context(), &corev1.ConfigMap{}, client.InNamespace(lab.CertfenceNamespace)))
	within(t, policyTakes, s.dryRun(shop.certificate(), admittedWith("would reject")))
}

func TestFlappingPolicy(t *testing.T) {
	s := member(t, auditing)
	s.restartAfterwards(t)
	exempt, doomed := s.doomedTenant(t), s.doomedTenant(t)
	caller := s.newCaller(t)
	good := fmt.Sprintf("{version: 1, topology: {mode: enforce}, exemptions: [{namespaces: [%s], why: test}]}", exempt.namespace)
	configMap := s.addPolicy(t, "60-flapping", good)
	eventually(t, s.certfence.PolicyInForce)
	noLeak, began := s.noLeak(t), time.Now()

	// No version denies the exempt tenant, so nothing between two versions may.
	for i := range 2 * eventsPerObject {
		for _, text := range []string{auditing, fmt.Sprintf("{version: 1, typo%d: true}", i), good} {
			must(t, s.editPolicy(t.Context(), configMap, text))
			now(t, s.everyReplica(caller, exempt.certificate(), admitted))
		}
	}

	within(t, policyTakes, s.certfence.PolicyInForce)
	now(t, s.everyReplica(caller, doomed.certificate(), deniedFor(finding.GatewayNotFound)))
	eventually(t, noLeak, s.HasEvent(configMap, "InvalidPolicy"))
	events, err := s.Events(t.Context(), configMap)
	must(t, err)
	atMost(t, "Events about the ConfigMap", len(events), eventsPerObject)
	writes := s.writes(t, lab.WriteFilter{User: lab.CertfenceUser, Resource: "events", Namespace: configMap.Namespace, Since: began})
	// The replica that comes second may try to create the Event before it patches.
	atMost(t, "writes of those Events", len(writes), 3*eventsPerObject)
}
