package certs

import (
	"fmt"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/certwatcher"
)

// files serves a key pair that someone else renews. A pair that does not load
// leaves the last good one in place.
type files struct{ *certwatcher.CertWatcher }

func newFiles(dir string) (files, error) {
	watcher, err := certwatcher.New(filepath.Join(dir, corev1.TLSCertKey), filepath.Join(dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return files{}, fmt.Errorf("load the key pair in --cert-dir: %w", err)
	}
	return files{watcher}, nil
}

// ready never fails: the pair has loaded, and whoever provides it also provides the CA bundle.
func (files) ready() error { return nil }
