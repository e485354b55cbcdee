//go:build real && linux

package real

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/certfence/certfence/test/lab"
)

const (
	pebbleAddress     = "127.0.0.1:1400"
	pebbleDirectory   = "https://" + pebbleAddress + "/dir"
	limitingAddress   = "127.0.0.1:1401" // a proxy before Pebble that refuses every order
	limitingDirectory = "https://" + limitingAddress + "/dir"
	webhookPort       = "1402"
)

// startCertManager starts Pebble, and cert-manager's webhook and controllers.
func (s *site) startCertManager() {
	certPEM, keyPEM := selfSigned(s.t, &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}})
	certFile, keyFile := s.writeFile("tls.crt", certPEM), s.writeFile("tls.key", keyPEM)
	config := s.writeFile("pebble.json", fmt.Appendf(nil,
		`{"pebble": {"listenAddress": %q, "httpPort": 80, "certificate": %q, "privateKey": %q, "keyAlgorithm": "ecdsa"}}`,
		pebbleAddress, certFile, keyFile))
	// Left alone, Pebble dawdles, rejects nonces and reuses authorizations at random.
	s.start("pebble", "pebble", listening(pebbleAddress), []string{"-config", config, "-dnsserver", resolver + ":53"},
		"PEBBLE_VA_NOSLEEP=1", "PEBBLE_WFE_NONCEREJECT=0", "PEBBLE_AUTHZREUSE=0")
	s.startLimitingProxy(certPEM, keyPEM)

	controller, webhook := "cert-manager", "cert-manager-webhook"
	if *certManager != "" {
		dir := "cert-manager-" + *certManager
		controller, webhook = dir+"/cert-manager", dir+"/webhook"
	}
	s.start("cert-manager-webhook", webhook, listening("127.0.0.1:"+webhookPort), []string{
		"-test.v", "-port=" + webhookPort, "--",
		"--kubeconfig=" + s.Kubeconfig, "--tls-cert-file=" + certFile, "--tls-private-key-file=" + keyFile,
	})
	ctx := s.t.Context()
	must(s.t, s.ApplyYAML(ctx, fmt.Sprintf(registrations, base64.StdEncoding.EncodeToString(certPEM))))

	// The first issuer makes the account that all the others share.
	first := &cmapi.ClusterIssuer{ObjectMeta: lab.Meta("", "first"), Spec: issuerSpec(pebbleDirectory, nil)}
	must(s.t, s.CreateAll(ctx, lab.Namespace("cert-manager"), first, tsigKey("tsig", tsigSecret),
		tsigKey("wrong-tsig", base64.StdEncoding.EncodeToString([]byte("another key")))))
	// No set-up may wait for another: not for a slot, nor for a worker that sleeps through a self-check.
	s.start("cert-manager", controller, s.IssuerReady(first), []string{
		"--kubeconfig=" + s.Kubeconfig, "--nameserver=" + resolver + ":53",
		"--max-concurrent-challenges=10000", "--concurrent-workers=128", "--kube-api-qps=500", "--kube-api-burst=500",
	})
}

// registrations has the rules of cert-manager's chart.
const registrations = `
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: cert-manager-webhook}
webhooks:
- name: webhook.cert-manager.io
  rules:
  - {apiGroups: [cert-manager.io], apiVersions: [v1], operations: [CREATE], resources: [certificaterequests]}
  clientConfig: {url: "https://127.0.0.1:` + webhookPort + `/mutate", caBundle: %[1]s}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: cert-manager-webhook}
webhooks:
- name: webhook.cert-manager.io
  rules:
  - apiGroups: [cert-manager.io, acme.cert-manager.io]
    apiVersions: [v1]
    operations: [CREATE, UPDATE]
    resources: ["*/*"]
  clientConfig: {url: "https://127.0.0.1:` + webhookPort + `/validate", caBundle: %[1]s}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: 30
`

// startLimitingProxy stands in for Let's Encrypt's rate limits, which Pebble lacks.
func (s *site) startLimitingProxy(certPEM, keyPEM []byte) {
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "https", Host: pebbleAddress})
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certPEM)
	proxy.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	mux := http.NewServeMux()
	mux.Handle("/", proxy)
	mux.HandleFunc("POST /order-plz", func(w http.ResponseWriter, _ *http.Request) {
		const wait = 30 * time.Hour
		detail := "too many certificates (5) already issued for this exact set of identifiers in the last 168h0m0s, " +
			"retry after " + time.Now().UTC().Add(wait).Format("2006-01-02 15:04:05 MST")
		w.Header().Set("Content-Type", "application/problem+json")
		w.Header().Set("Retry-After", fmt.Sprint(wait.Seconds()))
		w.WriteHeader(http.StatusTooManyRequests)
		_, _ = fmt.Fprintf(w, `{"type": "urn:ietf:params:acme:error:rateLimited", "status": 429, "detail": %q}`, detail)
	})
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	must(s.t, err)
	serve(s.t, tls.NewListener(listen(s.t, limitingAddress), &tls.Config{Certificates: []tls.Certificate{pair}}), mux)
}

func issuerSpec(directory string, solvers []cmacme.ACMEChallengeSolver) cmapi.IssuerSpec {
	acme := &cmacme.ACMEIssuer{Server: directory, SkipTLSVerify: true, Solvers: solvers}
	acme.PrivateKey.Name = "account"
	return cmapi.IssuerSpec{IssuerConfig: cmapi.IssuerConfig{ACME: acme}}
}

func tsigKey(name, key string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: lab.Meta("cert-manager", name), StringData: map[string]string{"key": key}}
}

// selfSigned returns a certificate for the template's names, with 10 of its 90 days left, and its key.
func selfSigned(t *testing.T, template *x509.Certificate) (certPEM, keyPEM []byte) {
	const day = 24 * time.Hour
	template.NotBefore, template.NotAfter = time.Now().Add(-80*day), time.Now().Add(10*day)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	must(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), keyPEM
}
