package status

import (
	"crypto/x509"
	"errors"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// distrust says why the API server refuses the certificate that the leader serves, or nil if it has no reason to.
func (o *observation) distrust() error {
	chain, err := x509.ParseCertificates(o.status.ServingChain)
	if err != nil || len(chain) == 0 {
		return nil //nolint:nilerr // without a chain, there is nothing to blame
	}
	var configs []admissionv1.WebhookClientConfig
	for _, webhook := range o.mutating.Webhooks {
		configs = append(configs, webhook.ClientConfig)
	}
	for _, webhook := range o.validating.Webhooks {
		configs = append(configs, webhook.ClientConfig)
	}
	for _, config := range configs {
		options := x509.VerifyOptions{
			DNSName: hostOf(config), CurrentTime: o.now, Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(),
		}
		if !options.Roots.AppendCertsFromPEM(config.CABundle) {
			return errors.New("a webhook has no caBundle")
		}
		for _, certificate := range chain[1:] {
			options.Intermediates.AddCert(certificate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			return err
		}
	}
	return nil
}

func hostOf(config admissionv1.WebhookClientConfig) string {
	if config.Service != nil {
		return config.Service.Name + "." + config.Service.Namespace + ".svc"
	}
	address, _ := url.Parse(*config.URL) // the API server requires a Service or a valid URL
	return address.Hostname()
}
