package policies

import (
	"encoding/json"
	"maps"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// maxReviewBytes holds two versions of the largest object that an API server takes.
const maxReviewBytes = 7 << 20

// A Webhook warns whoever applies a faulty policy ConfigMap. It never denies: Karmada would
// retry in silence, and a policy must be able to arrive before the issuers that it names.
type Webhook struct {
	Keeper    *Keeper
	Namespace string
	Role      policy.Role
	Issuers   Issuers
}

func (w *Webhook) ServeHTTP(out http.ResponseWriter, in *http.Request) {
	response := &admissionv1.AdmissionResponse{Allowed: true}
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(out, in.Body, maxReviewBytes)).Decode(&review)
	if err == nil && review.Request != nil {
		response.UID = review.Request.UID
		for _, warning := range w.warnings(review.Request) {
			response.Warnings = append(response.Warnings, "certfence: "+warning)
		}
	}
	out.Header().Set("Content-Type", "application/json")
	// If the API server has hung up, its failure policy admits.
	_ = json.NewEncoder(out).Encode(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: "admission.k8s.io/v1", Kind: "AdmissionReview"},
		Response: response,
	})
}

func (w *Webhook) warnings(request *admissionv1.AdmissionRequest) []string {
	configMap := &corev1.ConfigMap{}
	err := json.Unmarshal(request.Object.Raw, configMap)
	if err != nil || request.Namespace != w.Namespace {
		return nil
	}
	if configMap.Labels[policy.ConfigMapLabel] != "true" {
		return policy.Unlabelled(*configMap)
	}
	alone := policy.Set{}
	if err := alone.Put(configMap); err != nil {
		fault := finding.Printable(err.Error(), maxErrorBytes)
		return []string{"invalid policy: " + fault + "; " + w.Keeper.consequenceFor(configMap)}
	}
	warnings := Warnings(w.Keeper.mergedWith(alone), w.Role, w.Issuers)
	if issuers, known := w.Issuers(); known {
		warnings = append(warnings, missingIssuers(alone.Policy(), issuers)...)
	}
	return warnings
}

// consequenceFor says what happens if an invalid version of the ConfigMap is stored.
func (k *Keeper) consequenceFor(configMap *corev1.ConfigMap) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.entries[configMap.Name].consequence()
}

// mergedWith returns the policy that is in force if the documents are stored.
func (k *Keeper) mergedWith(documents policy.Set) *policy.Policy {
	k.mu.Lock()
	set := maps.Clone(k.set)
	k.mu.Unlock()
	maps.Copy(set, documents)
	return set.Policy()
}
