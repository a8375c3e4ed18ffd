{{- /* On one node an evicted replica has nowhere to go, so a budget would block the drain for ever. */ -}}
{{- if and .Values.podDisruptionBudget.enabled (ne (include "spark-gang.hasOneNode" .) "true") -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "spark-gang.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" .Capabilities.KubeVersion.Version }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "spark-gang.selectorLabels" . | nindent 6 }}
{{- end }}
