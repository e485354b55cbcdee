package certs

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"
)

const (
	defaultSecretName       = "certfence-ca"
	defaultRegistrationName = "certfence"
	defaultLifetime         = 365 * 24 * time.Hour
	// Certificates count time in whole seconds, and a rotation has several steps.
	minLifetime = 10 * time.Second
)

// Options say where the serving certificate comes from and who may call.
// A zero field takes its flag's default.
type Options struct {
	// Dir holds tls.crt and tls.key. If it is empty, certfence keeps a CA of its own.
	Dir string
	// ClientCAFile, if set, holds the CAs of which one must have signed a caller's certificate.
	ClientCAFile string

	// Namespace holds the CA's Secret. It has no flag here.
	Namespace string
	// SecretName names the CA's Secret.
	SecretName string
	// RegistrationName names both the mutating and the validating webhook configuration.
	RegistrationName string
	// Lifetime is that of each new CA.
	Lifetime time.Duration
	// ExtraHosts are served beside the names and addresses in the registrations.
	ExtraHosts []string
}

// AddFlags binds the options to flags.
func (o *Options) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&o.Dir, "cert-dir", "",
		"directory with tls.crt and tls.key, reloaded on change; without it, certfence keeps its own CA")
	flags.StringVar(&o.ClientCAFile, "client-ca-file", "",
		"require callers of the webhooks to present a certificate signed by a CA in this file")
	flags.StringVar(&o.SecretName, "ca-secret-name", defaultSecretName, "Secret that holds certfence's own CA")
	flags.StringVar(&o.RegistrationName, "registration-name", defaultRegistrationName,
		"webhook configurations that get the CA bundle")
	flags.DurationVar(&o.Lifetime, "ca-lifetime", defaultLifetime, "lifetime of each new CA")
	flags.StringSliceVar(&o.ExtraHosts, "extra-hosts", nil,
		"DNS names and IP addresses to serve beside those in the webhook configurations")
}

// completeForOwnCA fills in the defaults and checks what keeping a CA needs.
func (o *Options) completeForOwnCA() error {
	o.SecretName = cmp.Or(o.SecretName, defaultSecretName)
	o.RegistrationName = cmp.Or(o.RegistrationName, defaultRegistrationName)
	o.Lifetime = cmp.Or(o.Lifetime, defaultLifetime)
	if o.Namespace == "" {
		return errors.New("no namespace for the CA's Secret")
	}
	if o.Lifetime < minLifetime {
		return fmt.Errorf("--ca-lifetime is %s: it must be at least %s", o.Lifetime, minLifetime)
	}
	return nil
}
