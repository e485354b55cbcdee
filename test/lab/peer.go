package lab

import (
	"context"
	"crypto/tls"
	"net/http"
	"path/filepath"
)

// A Peer is another HTTPS server, to compare certfence with.
type Peer struct {
	*Process
	Address string
	// TLS trusts the peer's certificate.
	TLS *tls.Config
}

// StartPeer runs a program from bin/ and waits until its /health answers. Its
// arguments are made from its address and the directory of its tls.crt and tls.key.
func (l *Lab) StartPeer(ctx context.Context, program string, args func(address, certDir string) []string) (*Peer, error) {
	var listen endpoint
	if err := reserve(&listen); err != nil {
		return nil, err
	}
	pair, err := l.newKeyPair(program, program)
	if err != nil {
		return nil, err
	}
	client := pair.client()
	peer := &Peer{Address: listen.String(), TLS: client.Transport.(*http.Transport).TLSClientConfig.Clone()}
	peer.Process, err = l.startProcess(ctx, command{
		name: program, program: program, args: args(peer.Address, filepath.Dir(pair.certFile)),
		ready: answers(client, "https://"+peer.Address+"/health"),
	})
	return peer, err
}
