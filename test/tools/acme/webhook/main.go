// Command webhook runs cert-manager's own admission webhook on every address.
// Upstream's main package cannot be fetched, and its only public way in takes a
// *testing.T, so this runs it as a test that lasts until it is killed.
package main

import (
	"flag"
	"regexp"
	"testing"

	"github.com/cert-manager/cert-manager/pkg/webhook/server"
	webhook "github.com/cert-manager/cert-manager/test/webhook"
)

var port = flag.Int("port", 10250, "port to listen on; the webhook's own flags follow a --")

func main() {
	testing.Main(regexp.MatchString, []testing.InternalTest{{Name: "webhook", F: serve}}, nil, nil)
}

func serve(t *testing.T) {
	webhook.StartWebhookServer(t, flag.Args(), func(s *server.Server) { s.ListenAddr = *port })
	<-t.Context().Done()
}
