apiVersion: v2
name: certfence
description: Admission webhook that stops cert-manager from ordering certificates that cannot or must not issue
type: application
version: 0.2.0
appVersion: 0.2.0
# matchConditions and ValidatingAdmissionPolicy are stable from 1.30.
kubeVersion: ">=1.30.0-0"
keywords: [cert-manager, gateway-api, karmada, admission]
