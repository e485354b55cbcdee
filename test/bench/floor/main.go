// Command floor is an empty controller-runtime webhook: the least that a
// webhook on that library costs. It takes an address and a certificate directory.
package main

import (
	"context"
	"log"
	"net/http"
	"net/netip"
	"os"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	ctrllog.SetLogger(logr.Discard())
	address := netip.MustParseAddrPort(os.Args[1])
	server := webhook.NewServer(webhook.Options{Host: address.Addr().String(), Port: int(address.Port()), CertDir: os.Args[2]})
	server.Register("/health", http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Register("/validate", &admission.Webhook{
		Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response { return admission.Allowed("") }),
	})
	log.Fatal(server.Start(context.Background()))
}
