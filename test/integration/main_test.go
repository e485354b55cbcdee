//go:build integration

// Package integration tests bin/certfence, under the shipped manifests and
// RBAC, against a real API server. No controller runs: the tests create what
// cert-manager would, from the lab's stand-ins.
//
// Starting an API server costs seconds, so most tests take turns on one member
// and one control plane. Each has a namespace of its own, and must leave the
// site in working order. Those that would wreck a site start their own, and
// run last.
package integration

import (
	"errors"
	"log"
	"os"
	"testing"

	"github.com/certfence/certfence/test/lab"
)

// sharedLab holds every site.
var sharedLab *lab.Lab

func TestMain(m *testing.M) {
	var err error
	if sharedLab, err = lab.Start(); err != nil {
		log.Fatal(err)
	}
	status := m.Run()
	if status != 0 {
		var dir string
		dir, err = sharedLab.SaveLogs()
		log.Printf("the lab's logs are in %s", dir)
	}
	if err := errors.Join(err, sharedLab.Close()); err != nil {
		log.Fatal(err)
	}
	os.Exit(status)
}
