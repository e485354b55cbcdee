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

// A contest is one review, as each of the servers answers it.
type contest struct {
	doing               string
	ours, released, opa *load
}

// compareWithPeers alternates between the servers, so that a change in the machine's speed touches all alike.
func (s *site) compareWithPeers(ctx context.Context, r *report) error {
	root, rootErr := lab.Root()
	doomed, healthy, reviewErr := reviews(root)
	trust, trustErr := s.trust(ctx)
	released, releaseErr := s.startRelease(ctx)
	opa, opaErr := s.startOPA(ctx, root)
	floor, floorErr := s.lab.StartPeer(ctx, "floor", func(address, certDir string) []string {
		return []string{address, certDir}
	})
	if err := errors.Join(rootErr, reviewErr, trustErr, releaseErr, opaErr, floorErr); err != nil {
		return err
	}
	current := s.certfence.Replicas[0]
	contestOver := func(doing string, review []byte, allowed bool) contest {
		on := func(replica *lab.Replica) *load {
			address := strings.TrimPrefix(replica.WebhookURL(), "https://")
			return &load{address: address, path: "/validate", tls: trust, review: review, allowed: allowed}
		}
		onOPA := &load{address: opa.Address, path: "/", tls: opa.TLS, review: review, allowed: allowed}
		return contest{doing, on(current), on(released), onOPA}
	}
	allowing, rejecting := contestOver("allowing", healthy, true), contestOver("rejecting", doomed, false)
	empty := &load{address: floor.Address, path: "/validate", tls: floor.TLS, review: doomed, allowed: true}
	loads := []*load{empty, allowing.ours, allowing.released, allowing.opa, rejecting.ours, rejecting.released, rejecting.opa}
	for round := range loadRounds {
		progress("Loading certfence, its release, OPA and the empty webhook: round %d of %d", round+1, loadRounds)
		for _, l := range loads {
			if err := l.round(ctx); err != nil {
				return err
			}
		}
	}
	allowing.compare(r, empty)
	rejecting.compare(r, empty)

	ours, oursErr := residentMiB(ctx, current.PID())
	then, thenErr := residentMiB(ctx, released.PID())
	peer, peerErr := residentMiB(ctx, opa.PID())
	r.add("memory at 10,000 Gateways, over OPA's", ours/peer, atMost(0.6), "%.0f and %.0f MiB", ours, peer)
	r.add("memory at 10,000 Gateways, over the release's", ours/then, atMost(1), "%.0f and %.0f MiB", ours, then)
	return errors.Join(oursErr, thenErr, peerErr, released.Kill(ctx), opa.Kill(ctx), floor.Kill(ctx))
}

func (c contest) compare(r *report, floor *load) {
	const rates, times = "%.0f and %.0f a second", "%.1f and %.1f ms"
	over := func(measure string, ours, theirs []float64, goal target, format string) {
		r.add(measure, medianRatio(ours, theirs), goal, format, median(ours), median(theirs))
	}
	over("throughput "+c.doing+", over OPA's", c.ours.perSecond, c.opa.perSecond, atLeast(1.5), rates)
	over("throughput "+c.doing+", over the floor's", c.ours.perSecond, floor.perSecond, atLeast(1), rates)
	over("throughput "+c.doing+", over the release's", c.ours.perSecond, c.released.perSecond, atLeast(1), rates)
	over("p99 "+c.doing+", over OPA's", c.ours.p99Millis, c.opa.p99Millis, atMost(0.6), times)
	over("p99 "+c.doing+", over the release's", c.ours.p99Millis, c.released.p99Millis, atMost(1), times)
}

func (s *site) startRelease(ctx context.Context) (*lab.Replica, error) {
	program, err := buildRelease(ctx, s.lab)
	if err != nil {
		return nil, err
	}
	return s.certfence.StartBeside(ctx, filepath.Base(program))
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
