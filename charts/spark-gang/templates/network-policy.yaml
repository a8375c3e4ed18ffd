{{- define "spark-gang.egress" -}}
- ports:
    {{- range .Values.networkPolicy.apiServerPorts }}
    - port: {{ . }}
    {{- end }}
  {{- with .Values.networkPolicy.apiServerTo }}
  to: {{ toJson . }}
  {{- end }}
{{- /* Some platforms give pods the API server's name, not its address. */}}
- ports:
    - {port: 53, protocol: UDP}
    - {port: 53, protocol: TCP}
{{- end }}

{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "spark-gang.metadata" . | nindent 2 }}
  annotations:
    {{- include "spark-gang.outlastsReplicas" . | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      {{- include "spark-gang.selectorLabels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports:
        - port: {{ .Values.ports.webhook }}
      {{- with .Values.networkPolicy.webhookFrom }}
      from: {{ toJson . }}
      {{- end }}
    - ports:
        - port: {{ .Values.ports.health }}
      {{- with .Values.networkPolicy.metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
  egress:
    {{- include "spark-gang.egress" . | nindent 4 }}
{{- end }}
