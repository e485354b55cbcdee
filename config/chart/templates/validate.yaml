{{- if and (eq .Values.role "control-plane") (not .Values.controlPlane.part) }}
{{- fail "role control-plane is installed twice: set controlPlane.part to host or karmada" }}
{{- end }}
{{- if and (ne .Values.role "control-plane") .Values.controlPlane.part }}
{{- fail "controlPlane.part needs role control-plane" }}
{{- end }}
{{- if and (not .Values.controlPlane.part) (.Capabilities.APIVersions.Has "work.karmada.io/v1alpha2/ResourceBinding") }}
{{- fail (printf "this is a Karmada API server, where a %s's registration would be live: install on each cluster itself, or set role control-plane" .Values.role) }}
{{- end }}
{{- /* "helm template" can look nothing up, and so finds no namespace at all. */}}
{{- if and .Release.IsInstall (.Capabilities.APIVersions.Has "work.karmada.io/v1alpha2/ResourceBinding") (lookup "v1" "Namespace" "" "default") }}
{{- $label := "namespace.karmada.io/skip-auto-propagation" }}
{{- if ne (lookup "v1" "Namespace" "" .Release.Namespace | dig "metadata" "labels" $label "") "true" }}
{{- fail (printf "Karmada would copy namespace %s to every member, and delete theirs with it: first create it with the label %s=true, as config/control-plane/karmada/namespace.yaml does" .Release.Namespace $label) }}
{{- end }}
{{- end }}
{{- if and (eq .Values.controlPlane.part "host") .Values.policy }}
{{- fail "certfence reads its policy from Karmada's API server: set policy on the karmada part" }}
{{- end }}
{{- if ne (include "certfence.ports" . | fromYaml | values | uniq | len) 3 }}
{{- fail "ports.webhook, ports.metrics and ports.health must all differ" }}
{{- end }}
{{- if and .Values.hostNetwork (include "certfence.ports" . | fromYaml | values | toStrings | has "10250") }}
{{- fail "with hostNetwork, port 10250 is the kubelet's: choose one that is free on every node" }}
{{- end }}
{{- with .Values.tls }}
{{- if and .caBundle (not .secretName) }}
{{- fail "tls.caBundle needs tls.secretName: certfence would overwrite it with its own CA" }}
{{- end }}
{{- if and .secretName (include "certfence.isGuarded" $) (not .caBundle) (not .registrationAnnotations) }}
{{- fail "tls.secretName needs tls.caBundle or tls.registrationAnnotations: the API server would not trust certfence" }}
{{- end }}
{{- end }}
