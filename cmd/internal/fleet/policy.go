package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
)

const defaultPolicyNamespace = "certfence"

// PolicyFlags choose the policy that a command evaluates by.
type PolicyFlags struct {
	// Namespace holds a cluster's policy ConfigMaps. Those in any other
	// namespace may be a tenant's, and are never read.
	Namespace string

	paths     []string
	resolvers []string
	edge      policy.Edge
	given     *policy.Policy
}

// AddFlags adds the flags that every command with a policy has.
func (f *PolicyFlags) AddFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringArrayVar(&f.paths, "policy", nil,
		"`file` with a policy or its ConfigMaps, in place of the cluster's own (repeatable)")
	flags.StringVar(&f.Namespace, "policy-namespace", defaultPolicyNamespace,
		"`namespace` of the cluster's own policy ConfigMaps")
}

// AddDNSFlags adds the flags of the commands that ask DNS.
func (f *PolicyFlags) AddDNSFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVar(&f.resolvers, "resolver", nil,
		"recursive resolver as `host:port`, in place of the policy's (repeatable)")
	flags.StringSliceVar((*[]string)(&f.edge.Addresses), "edge-address", nil,
		"IP or `CIDR` at which the fleet answers challenges, in place of the policy's (repeatable)")
	flags.StringSliceVar(&f.edge.Hostnames, "edge-hostname", nil,
		"`name` that resolves to the fleet's edge, in place of the policy's (repeatable)")
}

// Load checks the flags and reads the files that they name. Call it before For.
func (f *PolicyFlags) Load(stdin io.Reader) (err error) {
	if err := f.validate(); err != nil {
		return err
	}
	if len(f.paths) > 0 {
		f.given, err = readPolicy(manifest.Reader{Stdin: stdin}, f.paths)
	}
	return err
}

// validate checks the flags by the rules of the policy fields that they replace.
func (f *PolicyFlags) validate() error {
	for _, address := range f.resolvers {
		if err := policy.ValidateResolver(address); err != nil {
			return fmt.Errorf("--resolver %q: %w", address, err)
		}
	}
	text, err := json.Marshal(f.override(policy.Default()))
	if err == nil {
		_, err = policy.Parse(string(text))
	}
	if err != nil {
		return fmt.Errorf("the flags make an invalid policy: %w", err)
	}
	return nil
}

// Given reports whether --policy stands in for the clusters' own.
func (f *PolicyFlags) Given() bool { return len(f.paths) > 0 || f.given != nil }

// For returns the policy of a cluster with these ConfigMaps. With the error for
// any that are invalid, it returns the policy that the others make.
func (f *PolicyFlags) For(configMaps []*corev1.ConfigMap) (*policy.Policy, error) {
	if f.given != nil {
		return f.override(f.given), nil
	}
	set := policy.Set{}
	var faults []error
	for _, configMap := range configMaps {
		if configMap.Namespace == f.Namespace && isPolicy(configMap) {
			faults = append(faults, put(set, configMap))
		}
	}
	return f.override(set.Policy()), errors.Join(faults...)
}

// override applies the flags, also to each CA that has resolvers or an edge of its own.
func (f *PolicyFlags) override(base *policy.Policy) *policy.Policy {
	p := *base
	p.Preflight.Authorities = slices.Clone(p.Preflight.Authorities)
	f.replace(&p.Preflight.Resolvers, &p.Preflight.Edge, true)
	for i := range p.Preflight.Authorities {
		f.replace(&p.Preflight.Authorities[i].Resolvers, &p.Preflight.Authorities[i].Edge, false)
	}
	return &p
}

func (f *PolicyFlags) replace(resolvers *[]string, edge *policy.Edge, evenIfUnset bool) {
	if len(f.resolvers) > 0 && (evenIfUnset || len(*resolvers) > 0) {
		*resolvers = f.resolvers
	}
	if f.edge.Configured() && (evenIfUnset || edge.Configured()) {
		edge.Addresses, edge.Hostnames = f.edge.Addresses, f.edge.Hostnames
	}
}

func isPolicy(configMap *corev1.ConfigMap) bool {
	return configMap.Labels[policy.ConfigMapLabel] == "true"
}

func put(set policy.Set, configMap *corev1.ConfigMap) error {
	if err := set.Put(configMap); err != nil {
		return fmt.Errorf("ConfigMap %q: %w", configMap.Name, err)
	}
	return nil
}
