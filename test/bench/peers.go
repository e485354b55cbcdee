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

// compareWithPeers alternates between the servers, so that the machine's moods touch all alike.
func (s *site) compareWithPeers(ctx context.Context, r *report) error {
	root, rootErr := lab.Root()
	doomed, healthy, reviewErr := reviews(root)
	trust, trustErr := s.trust(ctx)
	opa, opaErr := s.startOPA(ctx, root)
	floor, floorErr := s.lab.StartPeer(ctx, "floor", func(address, certDir string) []string { return []string{address, certDir} })
	if err := errors.Join(rootErr, reviewErr, trustErr, opaErr, floorErr); err != nil {
		return err
	}
	replica := s.certfence.Replicas[0]
	own := strings.TrimPrefix(replica.WebhookURL(), "https://")
	empty := &load{address: floor.Address, path: "/validate", tls: floor.TLS, review: doomed, allowed: true}
	pairs := []struct {
		doing     string
		ours, opa *load
	}{
		{"allowing", &load{address: own, path: "/validate", tls: trust, review: healthy, allowed: true}, &load{address: opa.Address, path: "/", tls: opa.TLS, review: healthy, allowed: true}},
		{"rejecting", &load{address: own, path: "/validate", tls: trust, review: doomed}, &load{address: opa.Address, path: "/", tls: opa.TLS, review: doomed}},
	}
	for round := range rounds {
		progress("Loading certfence, OPA and the empty webhook: round %d of %d", round+1, rounds)
		for _, l := range []*load{empty, pairs[0].ours, pairs[0].opa, pairs[1].ours, pairs[1].opa} {
			if err := l.round(ctx); err != nil {
				return err
			}
		}
	}
	for _, p := range pairs {
		ours, peer, least := median(p.ours.perSecond), median(p.opa.perSecond), median(empty.perSecond)
		r.add("throughput "+p.doing+", over OPA's", ours/peer, atLeast(1.5), "%.0f and %.0f a second", ours, peer)
		r.add("throughput "+p.doing+", over the floor's", ours/least, atLeast(1), "%.0f and %.0f a second", ours, least)
		ours, peer = median(p.ours.p99Millis), median(p.opa.p99Millis)
		r.add("p99 "+p.doing+", over OPA's", ours/peer, atMost(0.6), "%.1f and %.1f ms; the floor's is %.1f", ours, peer, median(empty.p99Millis))
	}
	ours, oursErr := residentMiB(ctx, replica.PID())
	peer, peerErr := residentMiB(ctx, opa.PID())
	r.add("memory at 10,000 Gateways, over OPA's", ours/peer, atMost(0.6), "%.0f and %.0f MiB", ours, peer)
	return errors.Join(oursErr, peerErr, opa.Kill(ctx), floor.Kill(ctx))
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
