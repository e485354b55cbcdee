package fix

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/cluster"
)

// A lastingPolicy is a ClusterOverridePolicy. Karmada's own type would print an empty, deprecated field.
type lastingPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		ResourceSelectors []policyv1alpha1.ResourceSelector `json:"resourceSelectors"`
		OverrideRules     []policyv1alpha1.RuleWithCluster  `json:"overrideRules"`
	} `json:"spec"`
}

var operators = map[selection.Operator]metav1.LabelSelectorOperator{
	selection.Equals:       metav1.LabelSelectorOpIn,
	selection.DoubleEquals: metav1.LabelSelectorOpIn,
	selection.In:           metav1.LabelSelectorOpIn,
	selection.NotEquals:    metav1.LabelSelectorOpNotIn,
	selection.NotIn:        metav1.LabelSelectorOpNotIn,
	selection.Exists:       metav1.LabelSelectorOpExists,
	selection.DoesNotExist: metav1.LabelSelectorOpDoesNotExist,
}

// parseSelector reads a selector as kubectl's -l does. metav1.ParseToLabelSelector would refuse "!=".
func parseSelector(text string) (*metav1.LabelSelector, error) {
	requirements, err := labels.ParseToRequirements(text)
	if err != nil {
		return nil, err
	}
	if len(requirements) == 0 {
		return nil, errors.New("give the Gateways' labels, such as tier=tenant")
	}
	selector := &metav1.LabelSelector{MatchLabels: map[string]string{}}
	for _, r := range requirements {
		operator, values := operators[r.Operator()], r.Values().List()
		_, repeated := selector.MatchLabels[r.Key()]
		switch {
		case operator == "":
			return nil, errors.New("a Karmada selector cannot compare with < or >")
		case operator == metav1.LabelSelectorOpIn && len(values) == 1 && !repeated:
			selector.MatchLabels[r.Key()] = values[0]
		default:
			selector.MatchExpressions = append(selector.MatchExpressions,
				metav1.LabelSelectorRequirement{Key: r.Key(), Operator: operator, Values: values})
		}
	}
	return selector, nil
}

// planLasting gives the policy for all Gateways with these labels. The plan has its notes, and
// what would be left alone; if anything would, the policy must not be used.
func (p *planner) planLasting(ctx context.Context, labelSelector *metav1.LabelSelector) (*lastingPolicy, *plan, error) {
	selector := policyv1alpha1.ResourceSelector{
		APIVersion: gwapi.GroupVersion.String(), Kind: string(cluster.Gateway),
		Namespace: p.fleet.Namespace, LabelSelector: labelSelector,
	}
	templates := filter(judge.Sorted[*gwapi.Gateway](p.fleet.ControlPlane.Store), func(gateway *gwapi.Gateway) bool {
		return karmada.Selects(selector, gateway)
	})
	made, examined := p.newPlan(), sets.New[string]()
	for _, member := range p.readableMembers(made) {
		requests, err := p.examine(ctx, member)
		if err != nil {
			return nil, nil, err
		}
		made.LeftAlone = append(made.LeftAlone, p.objectToCovering(member, templates, requests)...)
		examined.Insert(member.KarmadaName)
	}
	if examined.Len() == 0 && len(made.LeftAlone) == 0 {
		return nil, nil, errors.New("--lasting needs a member to examine; add its --context, or its dump with -f")
	}
	if len(templates) == 0 {
		made.Notes = append(made.Notes, "No Gateway has these labels yet, so none was examined.")
	}

	var members *policyv1alpha1.ClusterAffinity
	registered := p.fleet.Karmada.Members()
	if len(registered) == 0 || !examined.HasAll(registered...) {
		members = &policyv1alpha1.ClusterAffinity{ClusterNames: sets.List(examined)}
		made.Notes = append(made.Notes,
			"The policy covers only the members that were examined: "+strings.Join(members.ClusterNames, ", ")+".")
	}
	return newLastingPolicy(selector, members), made, nil
}

// newLastingPolicy is named after its selector, so that printing it again changes nothing in Git.
func newLastingPolicy(
	selector policyv1alpha1.ResourceSelector, members *policyv1alpha1.ClusterAffinity,
) *lastingPolicy {
	lasting := &lastingPolicy{}
	lasting.APIVersion, lasting.Kind = policyv1alpha1.GroupVersion.String(), "ClusterOverridePolicy"
	sum := sha256.Sum256([]byte(selector.Namespace + " " + metav1.FormatLabelSelector(selector.LabelSelector)))
	lasting.Name = fmt.Sprintf("certfence-gateways-%x", sum[:4])
	lasting.Spec.ResourceSelectors = selectorsFor(cluster.Gateway, selector)
	lasting.Spec.OverrideRules = removalRules(cluster.Gateway, members)
	return lasting
}

// objectToCovering gives the Gateways that must keep their annotation on a member.
func (p *planner) objectToCovering(
	member *fleet.Cluster, templates []*gwapi.Gateway, requests []*request,
) (left []leftAlone) {
	objections := map[cluster.Key]*why{}
	for _, r := range requests {
		objections[r.key] = r.objection
	}
	for _, template := range templates {
		key := cluster.KeyOf(template)
		copied := member.Store.Get(key)
		if copied == nil || !p.fleet.Sends(member, string(key.Kind), copied) {
			continue
		}
		var objection *why
		if annotated(key.Kind, copied) {
			objection = objections[key]
		}
		// Cluster-wide overrides come first, so ours could break one that removes the annotation today.
		if objection == nil && annotated(key.Kind, template) {
			objection = p.objectToConflict(member, key)
		}
		if objection != nil {
			left = append(left, leave(member.Name, key, objection))
		}
	}
	return left
}

func (l *lastingPolicy) writeYAML(w io.Writer) error {
	text, err := yaml.Marshal(l)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "# The control plane issues these Gateways' certificates, so members must not.\n"+
		"# Propagate each of their Secrets; \"certfence scan\" reports any that is not delivered.\n%s", text)
	return err
}

func (p *plan) printRefusal(out *cli.Printer) {
	printSection(out, "No policy was printed, since these must be left alone:", p.leftAloneRows())
	const advice = "Mend them, or leave them out with a narrower selector, --namespace or --member."
	out.Wrap(cli.Span{}, cli.Plain.Of(advice))
}
