{{- define "spark-gang.jobRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [resourcequotas, limitranges, events]
  verbs: [list, watch]
{{- if and .Values.suspend (not .Values.audit) }}
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [patch]
{{- end }}
- apiGroups: [sparkoperator.k8s.io, spark.apache.org]
  resources: [sparkapplications]
  verbs: [get, list, watch]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkconnects, scheduledsparkapplications]
  verbs: [get, list, watch]
- apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
  resources: [podgroups]
  verbs: [get, list, watch{{ if not .Values.audit }}, create, patch, delete{{ end }}]
{{- if not .Values.audit }}
- apiGroups: [""]
  resources: [events]
  verbs: [get, create, patch]
{{- end }}
{{- if .Values.kueue.enabled }}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads, localqueues]
  verbs: [get, list, watch]
{{- if not .Values.audit }}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [create, patch, delete]
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [pods]
  verbs: [patch, delete]
{{- end }}
{{- end }}
{{- end }}

{{- define "spark-gang.clusterRules" -}}
- apiGroups: [scheduling.volcano.sh]
  resources: [queues]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [scheduling.k8s.io]
  resources: [priorityclasses]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [namespaces]
  {{- with .Values.namespaces }}
  resourceNames: {{ toJson . }}
  {{- end }}
  verbs: [get, list, watch]
{{- if .Values.kueue.enabled }}
- apiGroups: [kueue.x-k8s.io]
  resources: [clusterqueues, resourceflavors, workloadpriorityclasses, admissionchecks]
  verbs: [get, list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [get]
{{- end }}
{{- if eq (toString .Values.autoscaling) "auto" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [cluster-autoscaler-status]
  verbs: [list, watch]
{{- end }}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations]
  resourceNames: [{{ include "spark-gang.name" . }}]
  verbs: [get{{ if eq .Values.certificates.mode "selfManaged" }}, list, watch, patch{{ end }}]
{{- if not .Values.namespaces }}
{{ include "spark-gang.jobRules" . }}
{{- end }}
{{- end }}

{{- define "spark-gang.caRules" -}}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ include "spark-gang.name" . }}-ca]
  verbs: [get, list, watch, update]
{{- /* Kubernetes cannot limit `create` by name. */}}
- apiGroups: [""]
  resources: [secrets]
  verbs: [create]
{{- end }}

{{- /* RBAC cannot select pods by label. The stored pod is what counts, so the account cannot add
the label either. */}}
{{- define "spark-gang.gatedOnlyPolicy" -}}
matchConstraints:
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [UPDATE, DELETE]}
matchConditions:
  - name: is-our-account
    expression: request.userInfo.username == "system:serviceaccount:{{ .root.Release.Namespace }}:{{ .account }}"
validations:
  - expression: has(oldObject.metadata.labels) && "spark-gang/gated-job" in oldObject.metadata.labels
    reason: Forbidden
    message: spark-gang may change or delete only the pods that it gated
{{- end }}

{{- /* Whoever may change an application's spec may run any code as its service account. */}}
{{- define "spark-gang.suspendOnlyPolicy" -}}
matchConstraints:
  resourceRules:
    - {apiGroups: [sparkoperator.k8s.io], apiVersions: ["*"], resources: [sparkapplications], operations: [UPDATE]}
matchConditions:
  - name: is-our-account
    expression: request.userInfo.username == "system:serviceaccount:{{ .root.Release.Namespace }}:{{ .account }}"
validations:
  - expression: >-
      oldObject.spec.all(key, key == "suspend" || key in object.spec && object.spec[key] == oldObject.spec[key])
      && object.spec.all(key, key == "suspend" || key in oldObject.spec)
      && object.metadata.?labels == oldObject.metadata.?labels
    reason: Forbidden
    message: spark-gang may only suspend and resume an application
{{- end }}

{{- /* Confines an account's writes to pods and applications. Takes root, account, and optionally annotations. */}}
{{- define "spark-gang.confine" }}
{{- if eq (include "spark-gang.hasPolicies" .root) "true" }}
{{- include "spark-gang.policy" (merge (dict "name" (print .account "-suspend-only") "spec" (include "spark-gang.suspendOnlyPolicy" .)) .) }}
{{- end }}
{{- if and .root.Values.kueue.enabled (eq (include "spark-gang.hasPolicies" .root) "true") }}
{{- include "spark-gang.policy" (merge (dict "name" (print .account "-gated-only") "spec" (include "spark-gang.gatedOnlyPolicy" .)) .) }}
{{- end }}
{{- end }}

{{- /* A role with the rules of the named template, and its binding; cluster-wide without a namespace. */}}
{{- define "spark-gang.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" (print .account .suffix) "labels" (include "spark-gang.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
{{- with .annotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- include .rules .root | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ .account }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- $annotations := include "spark-gang.outlastsReplicas" . | fromYaml }}
{{- $own := dict "root" . "account" (include "spark-gang.name" .) "annotations" $annotations -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "spark-gang.metadata" . | nindent 2 }}
  annotations:
    {{- merge (dict) .Values.serviceAccount.annotations $annotations | toYaml | nindent 4 }}
{{- include "spark-gang.grant" (merge (dict "rules" "spark-gang.clusterRules" "suffix" "") $own) }}
{{- include "spark-gang.confine" $own }}
{{- range .Values.namespaces }}
{{- include "spark-gang.grant" (merge (dict "rules" "spark-gang.jobRules" "suffix" "-jobs" "namespace" .) $own) }}
{{- end }}
{{- if eq .Values.certificates.mode "selfManaged" }}
{{- include "spark-gang.grant" (merge (dict "rules" "spark-gang.caRules" "suffix" "-ca" "namespace" .Release.Namespace) $own) }}
{{- end }}
