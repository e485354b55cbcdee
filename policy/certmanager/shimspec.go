package certmanager

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	cmutil "github.com/cert-manager/cert-manager/pkg/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/finding"
)

// shimIssuer returns no name where cert-manager's default issuer is asked for, which no object shows.
func shimIssuer(annotations map[string]string) (ref cmmeta.IssuerReference, err error) {
	ref = cmmeta.IssuerReference{
		Group: cmp.Or(annotations[cmapi.IssuerGroupAnnotationKey], cmapi.SchemeGroupVersion.Group),
		Kind:  cmp.Or(annotations[cmapi.IssuerKindAnnotationKey], cmapi.IssuerKind),
		Name:  annotations[issuerKey],
	}
	named := issuerKey
	if name, found := annotations[clusterIssuerKey]; found {
		named = clusterIssuerKey
		ref = cmmeta.IssuerReference{Group: cmapi.SchemeGroupVersion.Group, Kind: cmapi.ClusterIssuerKind, Name: name}
		conflicting := []string{
			issuerKey, cmapi.IssuerKindAnnotationKey, cmapi.IssuerGroupAnnotationKey,
		}
		for _, other := range conflicting {
			if _, found := annotations[other]; found {
				return ref, fmt.Errorf("it has both of the annotations %s and %s; remove one", named, other)
			}
		}
	}
	if _, found := annotations[named]; found && ref.Name == "" {
		return ref, fmt.Errorf("its annotation %s is empty; name the issuer", named)
	}
	return ref, nil
}

// specAnnotations are those that the shim turns into a Certificate's spec, in the order in which it reads them.
var specAnnotations = []struct {
	key   string
	apply func(spec *cmapi.CertificateSpec, value string) error
}{
	{cmapi.CommonNameAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		spec.CommonName = value
		return nil
	}},
	{cmapi.AltNamesAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		spec.DNSNames = splitUntrimmed(value)
		return nil
	}},
	{cmapi.IPSANAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		spec.IPAddresses = splitUntrimmed(value)
		return nil
	}},
	{cmapi.EmailsAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		spec.EmailAddresses = strings.Split(value, ",")
		return nil
	}},
	{cmapi.SubjectOrganizationsAnnotationKey, checkCSV},
	{cmapi.SubjectOrganizationalUnitsAnnotationKey, checkCSV},
	{cmapi.SubjectCountriesAnnotationKey, checkCSV},
	{cmapi.SubjectProvincesAnnotationKey, checkCSV},
	{cmapi.SubjectLocalitiesAnnotationKey, checkCSV},
	{cmapi.SubjectPostalCodesAnnotationKey, checkCSV},
	{cmapi.SubjectStreetAddressesAnnotationKey, checkCSV},
	{cmapi.DurationAnnotationKey, func(spec *cmapi.CertificateSpec, value string) (err error) {
		spec.Duration, err = parseDuration(value)
		return err
	}},
	{cmapi.RenewBeforeAnnotationKey, func(spec *cmapi.CertificateSpec, value string) (err error) {
		spec.RenewBefore, err = parseDuration(value)
		return err
	}},
	{cmapi.RenewBeforePercentageAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		percentage, err := strconv.ParseInt(value, 10, 32)
		spec.RenewBeforePercentage = new(int32(percentage))
		return unless(err == nil, "write a whole number, with no % sign")
	}},
	{cmapi.UsagesAnnotationKey, applyUsages},
	{cmapi.RevisionHistoryLimitAnnotationKey, func(_ *cmapi.CertificateSpec, value string) error {
		limit, err := strconv.ParseInt(value, 10, 32)
		return unless(err == nil && limit > 0, "write a whole number above 0")
	}},
	{cmapi.PrivateKeyAlgorithmAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		return choose(&keyOf(spec).Algorithm, value,
			cmapi.RSAKeyAlgorithm, cmapi.ECDSAKeyAlgorithm, cmapi.Ed25519KeyAlgorithm)
	}},
	{cmapi.PrivateKeyEncodingAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		return choose(&keyOf(spec).Encoding, value, cmapi.PKCS1, cmapi.PKCS8)
	}},
	{cmapi.PrivateKeySizeAnnotationKey, applyKeySize},
	{cmapi.PrivateKeyRotationPolicyAnnotationKey, func(spec *cmapi.CertificateSpec, value string) error {
		return choose(&keyOf(spec).RotationPolicy, value, cmapi.RotationPolicyNever, cmapi.RotationPolicyAlways)
	}},
	{cmapi.IngressSecretTemplate, applySecretTemplate},
}

// shimSpec fails where the shim does, which then makes none of the owner's Certificates.
func shimSpec(annotations map[string]string) (spec cmapi.CertificateSpec, err error) {
	for _, annotation := range specAnnotations {
		value, found := annotations[annotation.key]
		if !found {
			continue
		}
		if err := annotation.apply(&spec, value); err != nil {
			return spec, fmt.Errorf("it cannot read the annotation %s: %q; %w",
				annotation.key, finding.Printable(value, 100), err)
		}
	}
	return spec, nil
}

// splitUntrimmed keeps the space after a comma, as the shim does.
func splitUntrimmed(list string) []string {
	if list == "" {
		return nil
	}
	return strings.Split(list, ",")
}

func checkCSV(_ *cmapi.CertificateSpec, value string) error {
	_, err := cmutil.SplitWithEscapeCSV(value)
	return unless(err == nil, "write one line of comma-separated values")
}

func parseDuration(value string) (*metav1.Duration, error) {
	duration, err := time.ParseDuration(value)
	return &metav1.Duration{Duration: duration}, unless(err == nil, "write it in hours, such as 2160h")
}

func applyUsages(spec *cmapi.CertificateSpec, value string) error {
	for name := range strings.SplitSeq(value, ",") {
		usage := cmapi.KeyUsage(strings.Trim(name, " "))
		_, isKeyUsage := apiutil.KeyUsageType(usage)
		_, isExtended := apiutil.ExtKeyUsageType(usage)
		if !isKeyUsage && !isExtended {
			return errors.New(`write usages as cert-manager spells them, such as "digital signature,server auth"`)
		}
		spec.Usages = append(spec.Usages, usage)
	}
	return nil
}

func applyKeySize(spec *cmapi.CertificateSpec, value string) error {
	key := keyOf(spec)
	size, err := strconv.Atoi(value)
	key.Size = size
	switch key.Algorithm {
	case cmapi.ECDSAKeyAlgorithm:
		return unless(slices.Contains([]int{256, 384, 521}, size), "an ECDSA key has 256, 384 or 521 bits")
	case cmapi.Ed25519KeyAlgorithm:
		return unless(err == nil, "write a whole number")
	default:
		return unless(size >= 2048 && size <= 8192, "an RSA key has 2048 to 8192 bits")
	}
}

func applySecretTemplate(spec *cmapi.CertificateSpec, value string) error {
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	spec.SecretTemplate = &cmapi.CertificateSecretTemplate{}
	if err := decoder.Decode(spec.SecretTemplate); err != nil {
		return errors.New(`write JSON with the keys "labels" and "annotations"`)
	}
	for key := range spec.SecretTemplate.Annotations {
		if strings.HasPrefix(key, "cert-manager.io/") {
			return errors.New("leave the cert-manager.io/ annotations out of it")
		}
	}
	return nil
}

func keyOf(spec *cmapi.CertificateSpec) *cmapi.CertificatePrivateKey {
	if spec.PrivateKey == nil {
		spec.PrivateKey = &cmapi.CertificatePrivateKey{}
	}
	return spec.PrivateKey
}

func choose[T ~string](field *T, value string, allowed ...T) error {
	*field = T(value)
	return unless(slices.Contains(allowed, *field), fmt.Sprintf("write one of %v", allowed))
}

func unless(ok bool, advice string) error {
	if ok {
		return nil
	}
	return errors.New(advice)
}
