package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// addBlog creates a Gateway on the control plane, and has Karmada propagate it and its Secret.
func (d *demo) addBlog(ctx context.Context) error {
	gateway := lab.TenantGateway("blog", "web", d.issuer, blogHost)
	if err := d.ControlPlane.CreateAll(ctx, lab.Namespace(gateway.Namespace), gateway); err != nil {
		return err
	}
	if err := d.Propagate(ctx, gateway, lab.SecretFor(gateway.Namespace, blogHost)); err != nil {
		return err
	}
	return d.awaitArrival(ctx, gateway)
}

// awaitArrival waits for the member's copy of a Gateway, and reads it.
func (d *demo) awaitArrival(ctx context.Context, gateway *gatewayv1.Gateway) error {
	if err := await(ctx, d.Member.Has(gateway)); err != nil {
		return err
	}
	var served []string
	for _, listener := range gateway.Spec.Listeners {
		served = append(served, string(*listener.Hostname))
	}
	say(d.Member.Name, "Gateway %s has arrived, for %s", client.ObjectKeyFromObject(gateway), strings.Join(served, ", "))
	return nil
}

func (d *demo) expectNoMemberCertificates(ctx context.Context) error {
	var certificates cmapi.CertificateList
	if err := d.Member.List(ctx, &certificates, client.InNamespace(d.shop.Namespace)); err != nil {
		return err
	}
	say(d.Member.Name, "Certificates in namespace %s: %d", d.shop.Namespace, len(certificates.Items))
	if len(certificates.Items) > 0 {
		return errors.New("the member admitted a Certificate")
	}
	return nil
}

// firstStored returns Certificates by name, as they were at the moment of their creation.
func firstStored(ctx context.Context, watcher watch.Interface, count int) (map[string]cmapi.Certificate, error) {
	defer watcher.Stop()
	certificates := map[string]cmapi.Certificate{}
	timeout := time.After(stepTimeout)
	for len(certificates) < count {
		select {
		case event, open := <-watcher.ResultChan():
			if !open {
				return nil, errors.New("the watch of Certificates ended early")
			}
			if event.Type == watch.Error {
				return nil, fmt.Errorf("watching Certificates: %w", apierrors.FromObject(event.Object))
			}
			if certificate, ok := event.Object.(*cmapi.Certificate); ok && event.Type == watch.Added {
				certificates[certificate.Name] = *certificate
			}
		case <-timeout:
			return nil, fmt.Errorf("only %d of %d Certificates were created", len(certificates), count)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return certificates, nil
}

// await waits for each check in turn.
func await(ctx context.Context, checks ...lab.Check) error {
	for _, check := range checks {
		if err := lab.Eventually(ctx, stepTimeout, check); err != nil {
			return err
		}
	}
	return nil
}
