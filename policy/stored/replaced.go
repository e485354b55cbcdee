package stored

import (
	"crypto/sha256"
	"fmt"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
)

// ReplacedCopyKey is the annotation on a Certificate that was let write over a copy.
// It is not on the Secret, since some copiers put back the whole object.
const ReplacedCopyKey = "certfence.io/replaced-copy"

// ReplacedCopy returns the annotation's value: a hash of the copy's tls.crt, "@", and the Secret's resource version.
func ReplacedCopy(secret *corev1.Secret) string {
	sum := sha256.Sum256(secret.Data[corev1.TLSCertKey])
	return fmt.Sprintf("%x@%s", sum[:8], secret.ResourceVersion)
}

// CopyCameBack reports whether the Secret holds the copy that the Certificate replaced. If the
// Secret's version is still the recorded one, the admitted write failed and may be tried again.
func CopyCameBack(cert *cmapi.Certificate, secret *corev1.Secret) bool {
	recorded, current := cert.Annotations[ReplacedCopyKey], ReplacedCopy(secret)
	hash, _, _ := strings.Cut(current, "@")
	return recorded != current && strings.HasPrefix(recorded, hash+"@")
}
