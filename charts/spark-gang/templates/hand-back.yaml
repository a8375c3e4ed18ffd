{{- /* After an uninstall, a Job lets running Spark jobs finish without us. The release's own account,
rights and NetworkPolicy are gone by then, so it has its own, which last only as long as it runs. */}}
{{- define "spark-gang.handBackRules" -}}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list]
- apiGroups: [spark.apache.org]
  resources: [sparkapplications]
  verbs: [get, list]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkconnects]
  verbs: [get, list]
- apiGroups: [sparkoperator.k8s.io]
  resources: [sparkapplications]
  verbs: [get, list, patch]
{{- /* It deletes none, but OpenShift lets only those who may do so give a group an owner. */}}
- apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
  resources: [podgroups]
  verbs: [get, list, create, patch, delete]
{{- if .Values.kueue.enabled }}
- apiGroups: [kueue.x-k8s.io]
  resources: [workloads]
  verbs: [list, delete]
- apiGroups: [""]
  resources: [pods]
  verbs: [patch]
{{- end }}
{{- end }}

{{- /* Argo CD can hang on hooks that belong to no namespace. Under it, the replicas hand back. */}}
{{- if eq (include "spark-gang.helmHasCluster" .) "true" }}
{{- $name := printf "%s-handback" (include "spark-gang.name" .) }}
{{- $hook := dict "helm.sh/hook" "post-delete" "helm.sh/hook-delete-policy" "before-hook-creation,hook-succeeded" }}
{{- $labels := include "spark-gang.labels" . | fromYaml }}
{{- $metadata := dict "name" $name "namespace" .Release.Namespace "labels" $labels "annotations" $hook }}
{{- /* Another name, so that the Service of a new installation does not select the pod. */}}
{{- $selector := dict "app.kubernetes.io/name" "spark-gang-handback" "app.kubernetes.io/instance" .Release.Name -}}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
{{- $grant := dict "root" . "rules" "spark-gang.handBackRules" "account" $name "suffix" "" "annotations" $hook }}
{{- range .Values.namespaces }}
{{- include "spark-gang.grant" (merge (dict "namespace" .) $grant) }}
{{- else }}
{{- include "spark-gang.grant" $grant }}
{{- end }}
{{- include "spark-gang.confine" $grant }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- include "spark-gang.egress" . | nindent 4 }}
{{- end }}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- toYaml $labels | nindent 4 }}
  annotations:
    {{- toYaml $hook | nindent 4 }}
    helm.sh/hook-weight: "1"
    helm.sh/hook-output-log-policy: hook-succeeded,hook-failed
spec:
  {{- /* For a pod that finds no node. This deadline deletes the pod, whereas its own keeps it. */}}
  activeDeadlineSeconds: 120
  backoffLimit: 0
  ttlSecondsAfterFinished: 86400
  template:
    metadata:
      labels:
        {{- merge (dict) $selector .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      restartPolicy: Never
      activeDeadlineSeconds: 60
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- include "spark-gang.singlePodPlacement" . | nindent 6 }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      containers:
        - name: hand-back
          image: {{ include "spark-gang.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - hand-back
            - --keep-trying=30s
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
{{- end }}
