//go:build e2e

// Package e2e tests certfence among real cert-manager and Karmada controllers.
//
// Starting a cluster costs CPU, while the tests themselves mostly wait. So each
// top-level test starts one site or fleet, and its subtests share it in
// parallel, each in a namespace and under hostnames of its own. Policy belongs
// to a cluster: a subtest that changes it must not call t.Parallel.
package e2e

import (
	"flag"
	"log"
	"runtime"
	"testing"

	"github.com/certfence/certfence/test/lab"
)

func TestMain(m *testing.M) {
	// A test that waits for its turn at a lab counts against -parallel, and at
	// the usual limit a few of those would keep all subtests from running.
	flag.Parse()
	if err := flag.Set("test.parallel", "1000"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

// A site is one cluster with cert-manager and the garbage collector, in a lab of its own.
type site struct {
	*lab.Cluster
	lab *lab.Lab
}

// A fleet is a Karmada control plane and a member, in a lab of their own.
type fleet struct {
	*lab.Fleet
	lab *lab.Lab
}

// running bounds the labs that are up at once, so that tests of timing are not
// starved, and starting bounds those in their costly first seconds.
var (
	running  = make(chan struct{}, runtime.NumCPU()+1)
	starting = make(chan struct{}, max(1, runtime.NumCPU()/2))
)

// startLab makes a top-level test parallel, waits for its turn and calls start.
func startLab(t *testing.T, start func(*lab.Lab) error) *lab.Lab {
	t.Helper()
	t.Parallel()
	running <- struct{}{}
	t.Cleanup(func() { <-running })
	starting <- struct{}{}
	defer func() { <-starting }()

	l := lab.ForTest(t)
	must(t, start(l))
	return l
}

// startSite is the first call of a top-level test. It calls t.Parallel.
func startSite(t *testing.T, options lab.CertManagerOptions) *site {
	t.Helper()
	s := &site{}
	s.lab = startLab(t, func(l *lab.Lab) (err error) {
		if s.Cluster, err = l.StartCluster(t.Context(), "site", lab.ClusterOptions{}); err != nil {
			return err
		}
		return s.StartControllers(t.Context(), options)
	})
	return s
}

// startFleet is the first call of a top-level test. It calls t.Parallel.
func startFleet(t *testing.T, options lab.FleetOptions) *fleet {
	t.Helper()
	f := &fleet{}
	f.lab = startLab(t, func(l *lab.Lab) (err error) {
		f.Fleet, err = l.StartFleet(t.Context(), options)
		return err
	})
	return f
}

func startCertfence(t *testing.T, c *lab.Cluster, options lab.CertfenceOptions) *lab.Certfence {
	t.Helper()
	certfence, err := c.StartCertfence(t.Context(), options)
	must(t, err)
	return certfence
}
