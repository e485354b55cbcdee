package dump

import (
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"maps"
	"regexp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

// Where people can put any text, these say what the rules read. All else is removed.
var (
	// routingAnnotation matches the annotations of ingress controllers, less those that sensitiveAnnotation matches.
	routingAnnotation = regexp.MustCompile(
		`^([a-z0-9.-]+\.)?(kubernetes\.io|cilium\.io|nginx\.org|projectcontour\.io|konghq\.com|haproxy\.org)/`)
	sensitiveAnnotation = regexp.MustCompile(`(?i)snippet|auth|secret|token|passw|key|config|header|description|cause`)
	readFlag            = regexp.MustCompile(`(?i)^--(config|namespace|cluster-resource-namespace|controllers|` +
		`feature-gates|default-issuer-.*|max-concurrent-challenges|enable-.*|certificate-request-.*-duration|` +
		`dns01-recursive-nameservers.*|acme-http01-solver-nameservers|entrypoints\..*|.*\.acme\.httpchallenge.*)$`)
	readPath = regexp.MustCompile(
		`^/spec/(listeners|allowedListeners|gatewayClassName|ingressClassName|tls|rules|issuerRef|dnsNames|secretName)\b`)
)

// redact returns a copy of a trimmed object without the fields that may hold a credential.
func redact(original client.Object) client.Object {
	object := original.DeepCopyObject().(client.Object)
	redactAnnotations(object.GetAnnotations())
	dropBookkeeping(object)
	switch o := object.(type) {
	case cmapi.GenericIssuer:
		redactIssuer(o.GetSpec(), o.GetStatus())
	case *cmapi.Certificate:
		redactCertificate(&o.Spec)
	case *cmapi.CertificateRequest:
		o.Spec.Extra = nil
	case *cmacme.Order:
		for i := range o.Status.Authorizations {
			o.Status.Authorizations[i].Challenges = nil
		}
	case *cmacme.Challenge:
		o.Spec.Token, o.Spec.Key = pseudonym(o.Spec.Token), pseudonym(o.Spec.Key)
		redactSolver(&o.Spec.Solver)
	case *corev1.Secret:
		for key, bundle := range o.Data {
			o.Data[key] = parsedOnly(bundle)
		}
	case *corev1.ConfigMap:
		o.BinaryData = nil
		for key, text := range o.Data {
			if key != policy.ConfigMapKey && !strings.Contains(text, "ControllerConfiguration") {
				o.Data[key] = redacted
			}
		}
	case *corev1.Pod:
		redactContainers(o.Spec.Containers)
	case *appsv1.Deployment:
		redactContainers(o.Spec.Template.Spec.Containers)
	case *gwapi.Gateway:
		o.Spec.Infrastructure = nil
		for _, listener := range o.Spec.Listeners {
			redactTLS(listener.TLS)
		}
	case *gwapi.ListenerSet:
		for _, listener := range o.Spec.Listeners {
			redactTLS(listener.TLS)
		}
	case *gwapi.HTTPRoute:
		for i := range o.Spec.Rules {
			o.Spec.Rules[i].Filters = nil
		}
	case *clusterv1alpha1.Cluster:
		o.Spec.ProxyHeader, o.Spec.ResourceModels = nil, nil
		o.Status = clusterv1alpha1.ClusterStatus{Conditions: o.Status.Conditions}
	case *policyv1alpha1.OverridePolicy:
		redactOverrides(&o.Spec)
	case *policyv1alpha1.ClusterOverridePolicy:
		redactOverrides(&o.Spec)
	}
	return object
}

// dropBookkeeping removes metadata that no rule reads, which would be a quarter of the dump.
func dropBookkeeping(object client.Object) {
	object.SetResourceVersion("")
	switch object.(type) {
	case *cmacme.Challenge: // its status managers say since when it has had a slot
	case *cmapi.Certificate, *corev1.Secret, *corev1.ConfigMap, *gwapi.Gateway, *gwapi.ListenerSet, *networkingv1.Ingress:
		object.SetManagedFields(slices.DeleteFunc(object.GetManagedFields(),
			func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "" }))
	default:
		object.SetManagedFields(nil)
	}
}

func keepsAnnotation(key string) bool {
	return cluster.IsMark(key) || (routingAnnotation.MatchString(key) && !sensitiveAnnotation.MatchString(key))
}

// redactAnnotations keeps every key, since a rule may look for a misspelt one.
func redactAnnotations(annotations map[string]string) {
	for key := range annotations {
		if !keepsAnnotation(key) {
			annotations[key] = redacted
		}
	}
}

func redactText(text *string) {
	if text != nil && *text != "" {
		*text = redacted
	}
}

func redactIssuer(spec *cmapi.IssuerSpec, status *cmapi.IssuerStatus) {
	if acme := spec.ACME; acme != nil {
		acme.CABundle = parsedOnly(acme.CABundle)
		if binding := acme.ExternalAccountBinding; binding != nil {
			redactText(&binding.KeyID)
		}
		for i := range acme.Solvers {
			redactSolver(&acme.Solvers[i])
		}
	}
	if vault := spec.Vault; vault != nil {
		vault.CABundle = parsedOnly(vault.CABundle)
		if role := vault.Auth.AppRole; role != nil {
			redactText(&role.RoleId)
		}
	}
	if venafi := spec.Venafi; venafi != nil && venafi.TPP != nil {
		venafi.TPP.CABundle = parsedOnly(venafi.TPP.CABundle)
	}
	if status.ACME != nil {
		status.ACME.LastPrivateKeyHash = ""
	}
}

func redactSolver(solver *cmacme.ACMEChallengeSolver) {
	if dns := solver.DNS01; dns != nil {
		if dns.Webhook != nil {
			dns.Webhook.Config = nil
		}
		if dns.Route53 != nil {
			redactText(&dns.Route53.AccessKeyID)
		}
	}
	if http := solver.HTTP01; http != nil && http.GatewayHTTPRoute != nil {
		http.GatewayHTTPRoute.PodTemplate = nil
	}
	if http := solver.HTTP01; http != nil && http.Ingress != nil {
		http.Ingress.PodTemplate = nil
		if template := http.Ingress.IngressTemplate; template != nil {
			redactAnnotations(template.Annotations)
		}
	}
}

func redactCertificate(spec *cmapi.CertificateSpec) {
	if spec.SecretTemplate != nil {
		redactAnnotations(spec.SecretTemplate.Annotations)
	}
	if stores := spec.Keystores; stores != nil && stores.JKS != nil {
		redactText(stores.JKS.Password)
	}
	if stores := spec.Keystores; stores != nil && stores.PKCS12 != nil {
		redactText(stores.PKCS12.Password)
	}
}

func redactTLS(tls *gwapi.ListenerTLSConfig) {
	if tls != nil {
		maps.DeleteFunc(tls.Options, func(key gwapi.AnnotationKey, _ gwapi.AnnotationValue) bool {
			return !keepsAnnotation(string(key))
		})
	}
}

// parsedOnly empties each PEM block that is no certificate, since it may be a key under the wrong label.
func parsedOnly(bundle []byte) (kept []byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			block.Bytes = nil
		}
		kept = append(kept, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: block.Bytes})...)
	}
	if kept == nil && len(bundle) > 0 {
		return []byte(redacted)
	}
	return kept
}

func redactContainers(containers []corev1.Container) {
	for _, container := range containers {
		redactArguments(container.Command)
		redactArguments(container.Args)
	}
}

// redactArguments keeps the names of flags, and the values of those that the rules read.
func redactArguments(arguments []string) {
	isValueOfReadFlag := false
	for i, argument := range arguments {
		name, _, hasValue := strings.Cut(argument, "=")
		isFlag := strings.HasPrefix(name, "--") && !strings.ContainsAny(name, " \t\n")
		switch {
		case isFlag && hasValue && !readFlag.MatchString(name):
			arguments[i] = name + "=" + redacted
		case !isFlag && !isValueOfReadFlag:
			arguments[i] = redacted
		}
		isValueOfReadFlag = isFlag && !hasValue && readFlag.MatchString(name)
	}
}

func redactOverrides(spec *policyv1alpha1.OverrideSpec) {
	redactOverriders(&spec.Overriders) //nolint:staticcheck // Karmada still applies it.
	for i := range spec.OverrideRules {
		redactOverriders(&spec.OverrideRules[i].Overriders)
	}
}

// redactOverriders keeps the values that change how a certificate is asked for. The others may go into any Secret.
func redactOverriders(overriders *policyv1alpha1.Overriders) {
	overriders.CommandOverrider, overriders.ArgsOverrider, overriders.FieldOverrider = nil, nil, nil
	for _, overrider := range overriders.AnnotationsOverrider {
		redactAnnotations(overrider.Value)
	}
	for i, patch := range overriders.Plaintext {
		value := &overriders.Plaintext[i].Value
		key, isAnnotation := strings.CutPrefix(patch.Path, "/metadata/annotations/")
		var annotations map[string]string
		switch {
		case value.Raw == nil, readPath.MatchString(patch.Path), strings.HasPrefix(patch.Path, "/metadata/labels"):
		case isAnnotation && keepsAnnotation(strings.ReplaceAll(key, "~1", "/")):
		case patch.Path == "/metadata/annotations" && json.Unmarshal(value.Raw, &annotations) == nil:
			redactAnnotations(annotations)
			value.Raw, _ = json.Marshal(annotations) // it was just decoded
		default:
			value.Raw = []byte(`"` + redacted + `"`)
		}
	}
}
