package certmanager

import cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

// IssuerRef is the issuer that the shim gives the owner's Certificates. It is not
// known if the annotations are at fault, or leave it to cert-manager's flags.
func (o *Owner) IssuerRef() (ref cmmeta.IssuerReference, known bool) {
	ref, err := shimIssuer(o.shimAnnotations())
	return ref, err == nil && ref.Name != ""
}
