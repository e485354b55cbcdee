package cluster

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"maps"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// markDomains are those of the annotations that say who wrote or copied a Secret. Any other annotation
// is dropped, since tools such as kubectl, kapp and Rancher keep a copy of the whole Secret in one.
var markDomains = []string{
	"cert-manager.io", "certfence.io", "work.karmada.io", "propagationpolicy.karmada.io",
	"clusterpropagationpolicy.karmada.io", "resourcebinding.karmada.io", "resourcetemplate.karmada.io",
	"external-secrets.io", "kyverno.io", "emberstack.com", "mittwald.de", "kubed.appscode.com",
	"sealedsecrets.bitnami.com", "argocd.argoproj.io", "fluxcd.io", "helm.sh", "velero.io",
}

// notPEM replaces a value that holds no certificate, since it could be anything, such as a key.
const notPEM = "no PEM certificate"

// Trim drops, in place, private keys and the bulk that nothing reads. Every object that is read goes through it.
func Trim(object client.Object) client.Object {
	row := kinds[kindOf(object)]
	managers := object.GetManagedFields()
	for i, manager := range managers {
		manages := func(field string) bool { return bytes.Contains(manager.FieldsV1.GetRawBytes(), []byte("f:"+field)) }
		if manager.FieldsV1 != nil && !slices.ContainsFunc(row.managersOf, manages) {
			managers[i].FieldsV1 = nil
		}
	}
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	if row.trim != nil {
		row.trim(object)
	}
	return object
}

func typed[T client.Object](step func(T)) func(client.Object) {
	return func(object client.Object) { step(object.(T)) }
}

// IsMark reports whether an annotation's key is of a tool that issues, copies or deploys certificates.
func IsMark(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return slices.ContainsFunc(markDomains, func(known string) bool {
		return domain == known || strings.HasSuffix(domain, "."+known)
	})
}

func trimSecret(secret *corev1.Secret) {
	maps.DeleteFunc(secret.Annotations, func(key, _ string) bool { return !IsMark(key) })
	data := map[string][]byte{}
	for _, key := range []string{corev1.TLSCertKey, cmmeta.TLSCAKey} {
		value := secret.Data[key]
		if text, found := secret.StringData[key]; found {
			value = []byte(text)
		}
		if len(value) > 0 {
			data[key] = onlyCertificates(value)
		}
	}
	secret.Data, secret.StringData = nil, nil
	if len(data) > 0 {
		secret.Data = data
	}
}

// onlyCertificates drops all but the certificates from a PEM bundle, in which some tools also put the key.
func onlyCertificates(bundle []byte) (certificates []byte) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type == "CERTIFICATE" {
			certificates = append(certificates, pem.EncodeToMemory(&pem.Block{Type: block.Type, Bytes: block.Bytes})...)
		}
	}
	if certificates == nil {
		return []byte(notPEM)
	}
	return certificates
}

// TrimSecretJSON reduces a Secret in a file to what Trim would keep of its data, before it is decoded.
// So an encrypted or redacted value is no error, and no error can quote a key.
func TrimSecretJSON(data []byte) []byte {
	var file struct {
		Metadata   json.RawMessage   `json:"metadata"`
		Type       string            `json:"type,omitempty"`
		Data       map[string][]byte `json:"data,omitempty"`
		StringData map[string]string `json:"stringData,omitempty"`
	}
	_ = json.Unmarshal(data, &file) // a value that does not decode is left empty, and the rest is read
	secret := corev1.Secret{Data: file.Data, StringData: file.StringData}
	trimSecret(&secret)
	file.Data, file.StringData = secret.Data, nil
	trimmed, _ := json.Marshal(file) // it was just decoded
	return trimmed
}

// trimWork keeps only the metadata of what a Work holds, which may be any Secret.
func trimWork(work *workv1alpha1.Work) {
	// The others record the overrides that were applied, with their values.
	maps.DeleteFunc(work.Annotations, func(key, _ string) bool { return !IsMark(key) })
	work.Status.ManifestStatuses = nil
	for i, manifest := range work.Spec.Workload.Manifests {
		var held metav1.PartialObjectMetadata
		_ = json.Unmarshal(manifest.Raw, &held) // one that does not decode holds nothing that we know
		held.ManagedFields = nil
		maps.DeleteFunc(held.Annotations, func(key, _ string) bool { return !IsMark(key) })
		raw, _ := json.Marshal(&held) // it was just decoded
		work.Spec.Workload.Manifests[i].RawExtension = runtime.RawExtension{Raw: raw}
	}
}

func trimBinding(binding *workv1alpha2.ResourceBinding) {
	binding.Spec.ReplicaRequirements = nil
	for i := range binding.Status.AggregatedStatus {
		binding.Status.AggregatedStatus[i].Status = nil
	}
}

func trimRequest(request *cmapi.CertificateRequest) {
	request.Spec.Request, request.Status.Certificate, request.Status.CA = nil, nil, nil
}

func trimOrder(order *cmacme.Order) { order.Spec.Request, order.Status.Certificate = nil, nil }

// IsController reports whether a Pod is of cert-manager or of a known ingress or Gateway controller.
func IsController(pod *corev1.Pod) bool { return controllerSelector.Matches(labels.Set(pod.Labels)) }

var controllerSelector, _ = labels.Parse(controllers) // every list of Pods uses it, so it is valid

func trimPod(pod *corev1.Pod) { pod.Spec = trimmedPodSpec(&pod.Spec) }

func trimDeployment(deployment *appsv1.Deployment) {
	spec := &deployment.Spec
	*spec = appsv1.DeploymentSpec{Replicas: spec.Replicas, Selector: spec.Selector, Template: corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: spec.Template.Labels}, Spec: trimmedPodSpec(&spec.Template.Spec),
	}}
}

// trimmedPodSpec keeps what runs and how it is configured. It drops the environment, which holds credentials.
func trimmedPodSpec(spec *corev1.PodSpec) corev1.PodSpec {
	trimmed := corev1.PodSpec{NodeName: spec.NodeName}
	for _, c := range spec.Containers {
		trimmed.Containers = append(trimmed.Containers, corev1.Container{
			Name: c.Name, Image: c.Image, Command: c.Command, Args: c.Args, VolumeMounts: c.VolumeMounts,
		})
	}
	for _, volume := range spec.Volumes {
		if volume.ConfigMap != nil || volume.Secret != nil {
			trimmed.Volumes = append(trimmed.Volumes, volume)
		}
	}
	return trimmed
}
