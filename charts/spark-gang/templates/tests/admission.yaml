{{- /* Creating this pod is the test. It matches the pod hook, so it is stored only if the API server
reaches a replica through the Service, trusts its certificate and gets an answer. It asks for no
batch scheduler, so nothing is reserved. Under Ignore it would always pass, so it is left out. */}}
{{- if eq (include "spark-gang.podFailurePolicy" .) "Fail" }}
{{- $name := include "spark-gang.name" . }}
{{- $hooked := .Values.namespaces | default (list .Release.Namespace) }}
{{- $namespace := ternary .Release.Namespace (first $hooked) (has .Release.Namespace $hooked) }}
{{- if and (not .Values.namespaces) (has $namespace (include "spark-gang.systemNamespaces" . | fromJsonArray)) }}
{{- $namespace = "default" }}
{{- end -}}
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}-test
  namespace: {{ quote $namespace }}
  labels:
    spark-role: executor
    spark-app-selector: {{ $name }}-test
  annotations:
    spark-gang/test: "true"
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  restartPolicy: Never
  automountServiceAccountToken: false
  {{- include "spark-gang.singlePodPlacement" . | nindent 2 }}
  containers:
    - name: version
      image: {{ include "spark-gang.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      args: [--version]
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {cpu: 100m, memory: 32Mi}
      securityContext:
        {{- toYaml .Values.securityContext | nindent 8 }}
{{- end }}
