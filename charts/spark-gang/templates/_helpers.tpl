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

{{- define "spark-gang.namespaceSelector" -}}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: {{ ternary "NotIn" "In" (empty .Values.namespaces) }}
      values: {{ .Values.namespaces | default (include "spark-gang.systemNamespaces" . | fromJsonArray) | toJson }}
{{- end }}

{{- /* A CEL expression: the Spark pod has a group, a task group or an annotation of ours. */}}
{{- define "spark-gang.isMarked" -}}
"scheduling.x-k8s.io/pod-group" in object.metadata.labels
|| has(object.metadata.annotations) && object.metadata.annotations.exists(key, key in [
"scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name",
"yunikorn.apache.org/task-groups", "yunikorn.apache.org/task-group-name"]
|| key.startsWith("spark-gang/"))
{{- end }}

{{- /* A CEL expression: the pod names a scheduler under which we give every pod a group. The
default scheduler may run a plugin, but every pod has its name, so that asks for nothing. */}}
{{- define "spark-gang.needsGroup" -}}
has(object.spec.schedulerName) && object.spec.schedulerName in {{ without (concat .Values.schedulerNames.volcano .Values.schedulerNames.coscheduling) "default-scheduler" | toJson }}
{{- end }}

{{- /* Argo CD and `helm template` render the chart without a cluster, and look nothing up. */}}
{{- define "spark-gang.helmHasCluster" -}}
{{ not (empty (lookup "v1" "Namespace" "" "default")) }}
{{- end }}

{{- /* Whether only one node could run a replica. Any toleration is taken to open every node. */}}
{{- define "spark-gang.hasOneNode" -}}
{{- if has (toString .Values.oneNode) (list "true" "false") }}
{{- .Values.oneNode }}
{{- else }}
{{- $usable := 0 }}
{{- range $node := (lookup "v1" "Node" "" "").items }}
{{- $isUsable := true }}
{{- range $key, $value := $.Values.nodeSelector }}
{{- if ne (get ($node.metadata.labels | default dict) $key) $value }}{{ $isUsable = false }}{{ end }}
{{- end }}
{{- range ($node.spec | default dict).taints }}
{{- /* Kubernetes' own taints, such as those of a node that is cordoned or not ready, pass. */}}
{{- if not (or $.Values.tolerations (eq .effect "PreferNoSchedule") (hasPrefix "node.kubernetes.io/" .key)) }}
{{- $isUsable = false }}
{{- end }}
{{- end }}
{{- if $isUsable }}{{ $usable = add1 $usable }}{{ end }}
{{- end }}
{{- eq (int $usable) 1 }}
{{- end }}
{{- end }}

{{- /* Argo CD deletes objects with this annotation after the others. A replica needs them while it
hands jobs back. */}}
{{- define "spark-gang.outlastsReplicas" -}}
argocd.argoproj.io/sync-wave: "-1"
{{- end }}

{{- define "spark-gang.hasPolicies" -}}
{{ and .Values.admissionPolicies (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- end }}

{{- /* A ValidatingAdmissionPolicy and its binding. Takes root, name, spec (as YAML), and optionally
paramRef and annotations. */}}
{{- define "spark-gang.policy" }}
{{- $metadata := dict "name" .name "labels" (include "spark-gang.labels" .root | fromYaml) }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  failurePolicy: Fail
  {{- .spec | nindent 2 }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  policyName: {{ .name }}
  validationActions: [Deny]
  {{- with .paramRef }}
  paramRef: {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "spark-gang.hasMatchConditions" -}}
{{ semverCompare ">=1.28.0-0" .Capabilities.KubeVersion.Version }}
{{- end }}

{{- /* Without matchConditions a hook for spark-submit's ConfigMaps would get every ConfigMap. */}}
{{- define "spark-gang.readsSettings" -}}
{{ and .Values.readSettings (eq (include "spark-gang.hasMatchConditions" .) "true") }}
{{- end }}
