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

// A gatewaySelector picks the Gateways that a lasting policy covers.
type gatewaySelector struct{ labels *metav1.LabelSelector }

// parseSelector reads a selector as kubectl's -l does. metav1.ParseToLabelSelector would refuse "!=".
func parseSelector(text string) (*gatewaySelector, error) {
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
	return &gatewaySelector{selector}, nil
}

func (s *gatewaySelector) in(f *fleet.Fleet) policyv1alpha1.ResourceSelector {
	return policyv1alpha1.ResourceSelector{
		APIVersion: apiVersion(cluster.Gateway), Kind: string(cluster.Gateway),
		Namespace: f.Namespace, LabelSelector: s.labels,
	}
}

func (s *gatewaySelector) templates(f *fleet.Fleet) []*gwapi.Gateway {
	return filter(cluster.All[*gwapi.Gateway](f.ControlPlane.Store), func(gateway *gwapi.Gateway) bool {
		return karmada.Selects(s.in(f), gateway)
	})
}

// noteUnused returns the control plane's share of the plan.
func (s *gatewaySelector) noteUnused(f *fleet.Fleet) *plan {
	if err := f.ControlPlane.ListErr(cluster.Gateway); !f.ControlPlane.Reader.Visible(cluster.Gateway, f.Namespace) {
		return unread(f.ControlPlane, err)
	}
	if len(s.templates(f)) == 0 {
		return &plan{Notes: []string{"No Gateway has these labels yet, so none was examined."}}
	}
	return &plan{}
}

// leftAlone returns a member's share of the plan: the Gateways that must keep their annotation there.
func (s *gatewaySelector) leftAlone(ctx context.Context, p *planner) *plan {
	made, blockers := &plan{}, map[cluster.Key]*why{}
	for _, r := range p.requests(ctx) {
		if annotated(r.key.Kind, r.owner) {
			blockers[r.key] = r.blocker
		}
	}
	for _, template := range s.templates(p.Fleet) {
		key := cluster.KeyOf(template)
		copied := p.member.Store.Get(key)
		if copied == nil || !p.Karmada.Sends(p.member.KarmadaName, key, copied) {
			continue
		}
		b := blockers[key]
		// Cluster-wide overrides come first, so ours could break one that removes the annotation today.
		if b == nil && annotated(key.Kind, template) {
			b = p.conflict(template)
		}
		if b != nil {
			made.LeftAlone = append(made.LeftAlone, leave(p.member.Name, key, b))
		}
	}
	return made
}

// policy covers every member if all were examined, and otherwise notes which it covers.
// It is named after its selector, so that printing it again changes nothing in Git.
func (s *gatewaySelector) policy(f *fleet.Fleet, made *plan) (*lastingPolicy, error) {
	examined := sets.New[string]()
	for _, c := range f.Clusters {
		if c != f.ControlPlane {
			examined.Insert(c.KarmadaName)
		}
	}
	if examined.Len() == 0 {
		return nil, errors.New("--lasting needs a member to examine; add its --context, or its dump with -f")
	}
	var members *policyv1alpha1.ClusterAffinity
	if known := f.Karmada.Members(); len(known) == 0 || !examined.HasAll(known...) {
		members = &policyv1alpha1.ClusterAffinity{ClusterNames: sets.List(examined)}
		made.Notes = append(made.Notes,
			"The policy covers only the members that were examined: "+strings.Join(members.ClusterNames, ", ")+".")
	}
	lasting := &lastingPolicy{}
	lasting.APIVersion, lasting.Kind = policyv1alpha1.GroupVersion.String(), "ClusterOverridePolicy"
	sum := sha256.Sum256([]byte(f.Namespace + " " + metav1.FormatLabelSelector(s.labels)))
	lasting.Name = fmt.Sprintf("certfence-gateways-%x", sum[:4])
	lasting.Spec.ResourceSelectors = []policyv1alpha1.ResourceSelector{s.in(f)}
	lasting.Spec.OverrideRules = removalRules(cluster.Gateway, members)
	return lasting, nil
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
	const advice = "Fix them, or leave them out with a narrower selector, --namespace or --member."
	out.Wrap(cli.Span{}, cli.Plain.Of(advice))
}
