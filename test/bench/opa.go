package main

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const capturedRequest = "webhooks/internal/admit/testdata/certificate-create-shim.validating.json"

// compareWithOPA alternates between the servers, so that a change in the machine's speed touches both alike.
func (s *site) compareWithOPA(ctx context.Context, r *report) error {
	root, rootErr := lab.Root()
	doomed, healthy, reviewErr := reviews(root)
	trust, trustErr := s.trust(ctx)
	opa, opaErr := s.startOPA(ctx, root)
	if err := errors.Join(rootErr, reviewErr, trustErr, opaErr); err != nil {
		return err
	}
	replica := s.certfence.Replicas[0]
	address := strings.TrimPrefix(replica.WebhookURL(), "https://")
	for _, c := range []struct {
		doing  string
		review []byte
	}{{"allowing", healthy}, {"rejecting", doomed}} {
		progress("Loading certfence and OPA in turn, %s", c.doing)
		ours := &load{address: address, path: "/validate", tls: trust, review: c.review, allowed: c.doing == "allowing"}
		theirs := &load{address: opa.Address, path: "/", tls: opa.TLS, review: c.review, allowed: ours.allowed}
		for range loadRounds {
			if err := errors.Join(ours.round(ctx), theirs.round(ctx)); err != nil {
				return err
			}
		}
		r.add("throughput "+c.doing+", over OPA's", medianRatio(ours.perSecond, theirs.perSecond), atLeast(2),
			"%.0f and %.0f a second", median(ours.perSecond), median(theirs.perSecond))
		r.add("p99 "+c.doing+", over OPA's", medianRatio(ours.p99Millis, theirs.p99Millis), atMost(0.62),
			"%.1f and %.1f ms", median(ours.p99Millis), median(theirs.p99Millis))
	}
	ours, oursErr := memoryMiB(replica.PID(), resident)
	theirs, theirsErr := memoryMiB(opa.PID(), resident)
	r.add("memory at 10,000 Gateways, in MiB", ours, atMost(90), "OPA has %.0f", theirs)
	return errors.Join(oursErr, theirsErr)
}

// reviews gives the captured request as it went over the wire, and the same with an issuer that works.
func reviews(root string) (doomed, healthy []byte, err error) {
	indented, err := os.ReadFile(filepath.Join(root, capturedRequest))
	if err != nil {
		return nil, nil, err
	}
	var compact bytes.Buffer
	err = json.Compact(&compact, indented)
	return compact.Bytes(), bytes.ReplaceAll(compact.Bytes(), []byte(`"name":"bad"`), []byte(`"name":"good"`)), err
}

func (s *site) trust(ctx context.Context) (*tls.Config, error) {
	var registration admissionregistrationv1.ValidatingWebhookConfiguration
	if err := s.cluster.Get(ctx, client.ObjectKey{Name: "certfence"}, &registration); err != nil {
		return nil, err
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(registration.Webhooks[0].ClientConfig.CABundle)
	return &tls.Config{RootCAs: roots}, nil
}

// startOPA gives OPA the same objects, less their managedFields, and has it log nothing.
func (s *site) startOPA(ctx context.Context, root string) (*lab.Peer, error) {
	data := struct {
		Issuers  map[string]*cmapi.ClusterIssuer      `json:"clusterissuers"`
		Gateways map[string]map[string]*gwapi.Gateway `json:"gateways"`
	}{map[string]*cmapi.ClusterIssuer{s.good.Name: s.good, s.bad.Name: s.bad}, map[string]map[string]*gwapi.Gateway{}}
	for _, gateway := range append([]*gwapi.Gateway{s.solver, s.owner}, s.gateways...) {
		if data.Gateways[gateway.Namespace] == nil {
			data.Gateways[gateway.Namespace] = map[string]*gwapi.Gateway{}
		}
		gateway.ManagedFields, gateway.Status = nil, gwapi.GatewayStatus{}
		data.Gateways[gateway.Namespace][gateway.Name] = gateway
	}
	encoded, err := json.Marshal(data)
	path := filepath.Join(s.lab.Dir, "data.json")
	if err := errors.Join(err, os.WriteFile(path, encoded, 0o600)); err != nil {
		return nil, err
	}
	return s.lab.StartPeer(ctx, "opa", func(address, certDir string) []string {
		return []string{
			"run", "--server", "--skip-version-check", "--log-level=error", "--addr=" + address,
			"--tls-cert-file=" + filepath.Join(certDir, "tls.crt"), "--tls-private-key-file=" + filepath.Join(certDir, "tls.key"),
			filepath.Join(root, "test/bench/rule.rego"), path,
		}
	})
}
