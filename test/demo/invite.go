package main

import (
	"fmt"
	"path/filepath"

	"github.com/certfence/certfence/test/lab"
)

const invitation = `
Leave this running, and paste these into another terminal.

  export KUBECONFIG=%[1]q
  export ZONE=%[2]q DNS=%[3]s
  export PATH="%[4]s/bin:$PATH"

  # Add a tenant with three names. Within 15 s one is issued, and two are held for their DNS.
  kubectl apply -f %[5]q
  kubectl get certificates -n shop

  # Ask why.
  certfence status
  certfence scan --resolver $DNS
  certfence explain moved.example.com --resolver $DNS

  # Correct the name in $ZONE, with sed or any editor. Within a minute it is released and issued.
  sed -i.old 's/%[6]s/%[7]s/' "$ZONE"
  kubectl wait -n shop certificate/moved-example-com --for condition=Ready --timeout 2m

  # Its Secret reaches the member.
  kubectl --context %[8]s get secrets -n shop

The logs are in %[9]s. Ctrl-C stops the fleet and removes its files.

`

// invite tells the user how to play with the running fleet.
func (d *demo) invite() error {
	root, err := lab.Root()
	if err != nil {
		return err
	}
	kubeconfig, err := d.Kubeconfig()
	if err != nil {
		return err
	}
	heading("The lab is ready")
	fmt.Printf(invitation, kubeconfig, d.zoneFile(), d.lab.DNS.Addr(), root, filepath.Join(root, "test/demo/tenant.yaml"),
		lab.ElsewhereAddress, lab.EdgeAddress, d.Member.Name, filepath.Join(d.lab.Dir, "logs"))
	return nil
}
