//go:build !certmanager1.19

package main

import (
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	listenersetshim "github.com/cert-manager/cert-manager/pkg/controller/certificate-shim/listenerset"
	"github.com/cert-manager/cert-manager/pkg/util/feature"
)

// newerShims are those that cert-manager 1.19 lacks.
var newerShims = []string{listenersetshim.ControllerName}

// setNewerOptions sets the options that cert-manager 1.19 lacks.
func setNewerOptions(options *controller.ContextOptions) error {
	options.CertificateRequestMinimumBackoffDuration = time.Hour
	options.CertificateRequestMaximumBackoffDuration = 32 * time.Hour
	options.EnableGatewayAPIListenerSet = true
	return feature.DefaultMutableFeatureGate.Set("ListenerSets=true")
}
