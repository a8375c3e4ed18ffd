{{/* Cut to 54 characters, so that every suffix we add still makes a valid label or Service name. */}}
{{- define "spark-gang.name" -}}
{{- $default := ternary .Release.Name (printf "%s-spark-gang" .Release.Name) (contains "spark-gang" .Release.Name) -}}
{{- .Values.fullnameOverride | default $default | replace "." "-" | trunc 54 | trimSuffix "-" -}}
{{- end }}

{{- define "spark-gang.selectorLabels" -}}
app.kubernetes.io/name: spark-gang
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "spark-gang.labels" -}}
{{ include "spark-gang.selectorLabels" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Further labels may follow it. */}}
{{- define "spark-gang.metadata" -}}
name: {{ include "spark-gang.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "spark-gang.labels" . | nindent 2 }}
{{- end }}

{{- define "spark-gang.image" -}}
{{- with .Values.image -}}
{{ .repository }}{{ if .digest }}@{{ .digest }}{{ else }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end -}}
{{- end }}

{{/* The Secret that is mounted as the serving pair. Empty when certificates are self-managed. */}}
{{- define "spark-gang.tlsSecret" -}}
{{- if eq .Values.certificates.mode "certManager" -}}
{{ include "spark-gang.name" . }}-tls
{{- else if eq .Values.certificates.mode "secret" -}}
{{ required "certificates.mode is secret, so set certificates.secret.name" .Values.certificates.secret.name }}
{{- end -}}
{{- end }}

{{- define "spark-gang.podFailurePolicy" -}}
{{ ternary "Ignore" .Values.webhook.failurePolicy .Values.audit }}
{{- end }}

{{/* Where a pod with our image can run, and as whom. */}}
{{- define "spark-gang.podPlacement" -}}
securityContext: {{ toJson .Values.podSecurityContext }}
{{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
{{- with get $.Values $field }}
{{ $field }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}

{{/* For a pod that runs once: the image may suit only some nodes, but it has no replicas to avoid. */}}
{{- define "spark-gang.singlePodPlacement" -}}
{{ include "spark-gang.podPlacement" . }}
{{- with get (.Values.affinity | default dict) "nodeAffinity" }}
affinity: {{ dict "nodeAffinity" . | toJson }}
{{- end }}
{{- end }}

{{/* Hooked only when listed in `namespaces`: managed clusters object to hooks on them. */}}
{{- define "spark-gang.systemNamespaces" -}}
["kube-system", "kube-node-lease"]
{{- end }}

{{- define "spark-gang.hasMatchConditions" -}}
{{ semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
{{- end }}

{{- /* Without matchConditions a hook for spark-submit's ConfigMaps would get every ConfigMap. */}}
{{- define "spark-gang.readsSettings" -}}
{{ and .Values.readSettings (eq (include "spark-gang.hasMatchConditions" .) "true") }}
{{- end }}

{{- /* `helm upgrade --reuse-values` takes the installed chart's values.yaml in the place of ours,
and no template can read ours. So the defaults of the values that 0.1.0 lacks are repeated here.
A template that reads one of them includes this first. */}}
{{- define "spark-gang.defaultNewValues" -}}
{{- $defaults := dict
  "maxWait" "15m"
  "autoscaling" "auto"
  "readSettings" true
  "kueue" (dict "enabled" false)
  "queuePolicy" (dict "enabled" false)
  "flowSchema" (dict "enabled" true "shares" 20) }}
{{- range $key, $default := $defaults }}
{{- if not (hasKey $.Values $key) }}
{{- $_ := set $.Values $key $default }}
{{- else if kindIs "map" $default }}
{{- $_ := set $.Values $key (mergeOverwrite $default (get $.Values $key)) }}
{{- end }}
{{- end }}
{{- end }}
