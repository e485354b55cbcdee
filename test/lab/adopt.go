package lab

import (
	"context"
	"errors"
	"path/filepath"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// AdoptCertfence stands in for the kubelet and the Service of an installation that the caller has applied.
// It points the registrations at one replica of the Deployment, and waits as [Cluster.StartCertfence] does.
// The replica uses the kubeconfig or, with none, the chart's ServiceAccount.
func (c *Cluster) AdoptCertfence(ctx context.Context, deployment *appsv1.Deployment, kubeconfig []byte) (*Certfence, error) {
	f, address, err := c.newCertfence(deployment.Spec.Template.Spec, CertfenceOptions{})
	if err != nil {
		return nil, err
	}
	if err := c.redirectInstalledWebhooks(ctx, address); err != nil {
		return nil, err
	}
	if kubeconfig == nil {
		err = c.writeCertfenceKubeconfig(ctx)
	} else {
		_, err = c.lab.writeFile(filepath.Join(c.Name, filepath.Base(f.Kubeconfig)), kubeconfig)
	}
	if err := errors.Join(err, f.writeFirstPolicies(ctx, "")); err != nil {
		return nil, err
	}
	return f, f.Start(ctx)
}

func (c *Cluster) redirectInstalledWebhooks(ctx context.Context, to endpoint) error {
	var failures error
	mutating := &admissionregistrationv1.MutatingWebhookConfiguration{ObjectMeta: Meta("", "certfence")}
	mutatingErr := c.Edit(ctx, mutating, func() {
		for i := range mutating.Webhooks {
			failures = errors.Join(failures, redirect(&mutating.Webhooks[i].ClientConfig, to))
		}
	})
	validating := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: Meta("", "certfence")}
	validatingErr := c.Edit(ctx, validating, func() {
		for i := range validating.Webhooks {
			failures = errors.Join(failures, redirect(&validating.Webhooks[i].ClientConfig, to))
		}
	})
	return errors.Join(failures, mutatingErr, validatingErr)
}

// StartTokenController runs the controller that fills in ServiceAccounts' token Secrets.
func (c *Cluster) StartTokenController(ctx context.Context) (*Process, error) {
	kubeconfig, err := c.administratorKubeconfig(ctx, metav1.NamespaceSystem, "token-controller")
	if err != nil {
		return nil, err
	}
	rootCA, err := c.lab.writeFile(filepath.Join(c.Name, "root-ca.crt"), c.Config.CAData)
	if err != nil {
		return nil, err
	}
	return c.lab.startProcess(ctx, command{
		name: c.Name + "-token-controller", program: "kube-controller-manager",
		args: []string{
			"--kubeconfig=" + kubeconfig, "--controllers=serviceaccount-token-controller",
			"--service-account-private-key-file=" + filepath.Join(c.plane.APIServer.CertDir, "sa-signer.key"),
			"--root-ca-file=" + rootCA, "--leader-elect=false", "--secure-port=0",
		},
		ready: func(context.Context) error { return nil }, // a caller waits for its token
	})
}
