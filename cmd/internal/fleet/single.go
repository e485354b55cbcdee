package fleet

import (
	"time"
)

// ConnectTo connects to the cluster of one kubeconfig context, and reads nothing.
func ConnectTo(kubeconfig, context string, timeout time.Duration) (*Cluster, error) {
	s := &survey{Flags: &Flags{kubeconfig: kubeconfig, timeout: timeout}}
	name, config, err := s.loadContext(context)
	if err != nil {
		return nil, err
	}
	c := connect(name, config)
	return c, c.Err
}
