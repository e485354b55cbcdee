package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"
)

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
}

// writePair puts a new key pair in dir, and returns its expiry.
func writePair(t *testing.T, dir string, lifetime time.Duration) time.Time {
	t.Helper()
	pair, err := mustAuthority(t, time.Now(), lifetime).issue([]string{"localhost"})
	if err != nil {
		t.Fatal(err)
	}
	key, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	writeFile(t, filepath.Join(dir, "tls.crt"), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw}))
	writeFile(t, filepath.Join(dir, "tls.key"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))
	return pair.Leaf.NotAfter
}

func start(t *testing.T, options Options) *Source {
	t.Helper()
	source, err := New(nil, options)
	if err != nil {
		t.Fatal(err)
	}
	done := make(chan error)
	go func() { done <- source.Start(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return source
}

// handshake returns the server's view of a handshake with a client that has these certificates.
func handshake(t *testing.T, source *Source, client ...tls.Certificate) error {
	t.Helper()
	config := &tls.Config{}
	source.ConfigureTLS(config)
	near, far := net.Pipe()
	go func() {
		// The client reads on, or the server's alert would block.
		_, _ = io.Copy(io.Discard, tls.Client(far, &tls.Config{InsecureSkipVerify: true, Certificates: client}))
	}()
	return errors.Join(tls.Server(near, config).HandshakeContext(t.Context()), near.Close())
}

func TestChangedFilesAreReloaded(t *testing.T) {
	dir := t.TempDir()
	expired := writePair(t, dir, -time.Minute)
	source := start(t, Options{Dir: dir})
	if err := source.Ready(nil); err == nil || !source.NotAfter().Equal(expired) {
		t.Fatalf("with an expired pair, readiness is %v and the expiry %s", err, source.NotAfter())
	}

	// The watch may start after the first write.
	for deadline := time.Now().Add(15 * time.Second); source.Ready(nil) != nil; time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the renewed pair was not loaded: %v", source.Ready(nil))
		}
		writePair(t, dir, day)
	}

	writeFile(t, filepath.Join(dir, "tls.crt"), []byte("half a certificate"))
	time.Sleep(100 * time.Millisecond)
	if err := errors.Join(source.Ready(nil), handshake(t, source)); err != nil {
		t.Errorf("a broken file displaced the good pair: %v", err)
	}
}

func TestCallersNeedACertificateFromTheClientCA(t *testing.T) {
	dir := t.TempDir()
	writePair(t, dir, day)
	first, second := mustAuthority(t, time.Now(), day), mustAuthority(t, time.Now(), day)
	caller := func(ca authority, usage x509.ExtKeyUsage) tls.Certificate {
		key := mustAuthority(t, time.Now(), day).key
		certificate, err := sign(&x509.Certificate{NotAfter: ca.certificate.NotAfter, ExtKeyUsage: []x509.ExtKeyUsage{usage}}, key.Public(), ca)
		if err != nil {
			t.Fatal(err)
		}
		return tls.Certificate{Certificate: [][]byte{certificate.Raw}, PrivateKey: key}
	}
	caFile := filepath.Join(t.TempDir(), "ca.crt")
	writeFile(t, caFile, first.certificatePEM())
	source := start(t, Options{Dir: dir, ClientCAFile: caFile})

	if err := handshake(t, source, caller(first, x509.ExtKeyUsageClientAuth)); err != nil {
		t.Errorf("the API server was refused: %v", err)
	}
	for name, certificates := range map[string][]tls.Certificate{
		"no certificate":           nil,
		"another CA's certificate": {caller(second, x509.ExtKeyUsageClientAuth)},
		"a server's certificate":   {caller(first, x509.ExtKeyUsageServerAuth)},
	} {
		if handshake(t, source, certificates...) == nil {
			t.Errorf("a caller with %s was accepted", name)
		}
	}

	writeFile(t, caFile, second.certificatePEM())
	if err := handshake(t, source, caller(second, x509.ExtKeyUsageClientAuth)); err != nil {
		t.Errorf("the changed CA was not loaded: %v", err)
	}
}

func TestNewRefusesUnusableOptions(t *testing.T) {
	for want, options := range map[string]Options{
		"--cert-dir":       {Dir: t.TempDir()},
		"--client-ca-file": {Namespace: "certfence", ClientCAFile: filepath.Join(t.TempDir(), "missing")},
		"--ca-lifetime":    {Namespace: "certfence", Lifetime: time.Second},
		"no namespace":     {},
	} {
		if _, err := New(&rest.Config{}, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
