{{- if .Values.flowSchema.enabled -}}
{{- /* A pod's creation holds one of the API server's seats while it waits for our answer. If our
reads needed the same seats, a burst of drivers would wait for itself. */ -}}
{{- $name := include "spark-gang.name" . }}
{{- $version := "v1beta2" }}
{{- if semverCompare ">=1.29.0-0" .Capabilities.KubeVersion.Version }}
{{- $version = "v1" }}
{{- else if semverCompare ">=1.26.0-0" .Capabilities.KubeVersion.Version }}
{{- $version = "v1beta3" }}
{{- end -}}
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: PriorityLevelConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
spec:
  type: Limited
  limited:
    {{- /* None is lent: a lent seat takes up to 10 s to come back, which is a hook's whole time. */}}
    {{ eq $version "v1beta2" | ternary "assured" "nominal" }}ConcurrencyShares: {{ .Values.flowSchema.shares }}
    limitResponse:
      type: Queue
      queuing: {queues: 16, handSize: 4, queueLengthLimit: 100}
---
apiVersion: flowcontrol.apiserver.k8s.io/{{ $version }}
kind: FlowSchema
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
spec:
  priorityLevelConfiguration:
    name: {{ $name }}
  {{- /* Ahead of Kubernetes' own for service accounts: 900 in kube-system, and 9000 elsewhere. */}}
  matchingPrecedence: 850
  distinguisherMethod:
    type: ByNamespace
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: {{ $name }}
            namespace: {{ .Release.Namespace | quote }}
      resourceRules:
        - {verbs: ["*"], apiGroups: ["*"], resources: ["*"], namespaces: ["*"], clusterScope: true}
      nonResourceRules:
        - {verbs: ["*"], nonResourceURLs: ["*"]}
{{- end }}
