package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
)

const karmadaModule = "github.com/karmada-io/karmada"

// CRDs is a set of CustomResourceDefinitions, as their makers publish them.
type CRDs struct {
	module   string
	patterns []string
}

var (
	// CertManagerCRDs are all of cert-manager's.
	CertManagerCRDs = CRDs{"github.com/cert-manager/cert-manager", []string{"deploy/crds/*.yaml"}}

	// GatewayCRDs are Gateway, HTTPRoute and ListenerSet, from the standard channel.
	// A new Gateway or ListenerSet starts as accepted.
	GatewayCRDs = CRDs{"sigs.k8s.io/gateway-api", []string{
		"config/crd/standard/*_gateways.yaml",
		"config/crd/standard/*_httproutes.yaml",
		"config/crd/standard/*_listenersets.yaml",
	}}

	// KarmadaCRDs are all of Karmada's. Cluster is not one: a [Fleet] serves it.
	KarmadaCRDs = CRDs{karmadaModule, []string{"charts/karmada/_crds/bases/*/*.yaml"}}
)

// InstallCRDs installs the sets and waits until they are served.
func (c *Cluster) InstallCRDs(ctx context.Context, sets ...CRDs) error {
	crds, err := c.lab.readCRDs(ctx, sets)
	if err != nil {
		return err
	}
	return interruptibly(ctx, func() error {
		_, err := envtest.InstallCRDs(c.Config, envtest.CRDInstallOptions{CRDs: crds, MaxTime: startTimeout})
		return err
	})
}

// RemoveCRDs deletes the sets, with all their objects, and waits until they are gone.
func (c *Cluster) RemoveCRDs(ctx context.Context, sets ...CRDs) error {
	crds, err := c.lab.readCRDs(ctx, sets)
	if err != nil {
		return err
	}
	for _, crd := range crds {
		if err := c.Delete(ctx, crd); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	for _, crd := range crds {
		if err := Eventually(ctx, startTimeout, c.Lacks(crd)); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) readCRDs(ctx context.Context, sets []CRDs) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	var options envtest.CRDInstallOptions
	for _, set := range sets {
		dir, err := l.moduleFile(ctx, set.module, ".")
		if err != nil {
			return nil, err
		}
		for _, pattern := range set.patterns {
			files, err := filepath.Glob(filepath.Join(dir, pattern))
			if err != nil {
				return nil, err
			}
			if len(files) == 0 {
				return nil, fmt.Errorf("module %s has no %s", set.module, pattern)
			}
			options.Paths = slices.Concat(options.Paths, files)
		}
	}
	if err := envtest.ReadCRDFiles(&options); err != nil {
		return nil, err
	}
	for _, crd := range options.CRDs {
		if kind := crd.Spec.Names.Kind; kind == "Gateway" || kind == "ListenerSet" {
			acceptByDefault(crd)
		}
	}
	return options.CRDs, nil
}

// acceptByDefault stands in for a Gateway implementation's status writes: it
// changes the kind's default status from Pending to accepted. A test that needs
// another status writes it.
func acceptByDefault(crd *apiextensionsv1.CustomResourceDefinition) {
	const accepted = `{"conditions": [
		{"type": "Accepted", "status": "True", "reason": "Accepted", "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"},
		{"type": "Programmed", "status": "True", "reason": "Programmed", "message": "", "lastTransitionTime": "1970-01-01T00:00:00Z"}
	]}`
	for _, version := range crd.Spec.Versions {
		fields := version.Schema.OpenAPIV3Schema.Properties
		status := fields["status"]
		status.Default = &apiextensionsv1.JSON{Raw: []byte(accepted)}
		fields["status"] = status
	}
}
