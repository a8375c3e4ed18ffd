{{- $name := include "spark-gang.name" . }}
{{- $tlsSecret := include "spark-gang.tlsSecret" . }}
{{- $clientCA := .Values.certificates.clientCA }}
{{- $host := ternary (printf "[%s]" .Values.listenAddress) .Values.listenAddress (contains ":" .Values.listenAddress) }}
{{- if and .Values.hostNetwork (eq (int .Values.ports.webhook) 10250) }}
{{- fail "with hostNetwork, port 10250 is the kubelet's; set ports.webhook to a port that is free on the nodes" }}
{{- end }}
{{- if eq (int .Values.ports.webhook) (int .Values.ports.health) }}
{{- fail "ports.webhook and ports.health are the same; change one" }}
{{- end }}
{{- if and .Values.kueue.enabled (semverCompare "<1.27.0-0" .Capabilities.KubeVersion.Version) }}
{{- fail "kueue.enabled needs scheduling gates, which Kubernetes has from 1.27" }}
{{- end }}
{{- if hasKey .Values.podLabels "spark-role" }}
{{- fail "podLabels has spark-role, so the webhook's pods could not start without the webhook; remove it" }}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "spark-gang.metadata" . | nindent 2 }}
spec:
  {{- if and .Values.hostNetwork (eq (include "spark-gang.hasOneNode" .) "true") }}
  {{- /* Two replicas cannot share a node's ports. */}}
  replicas: {{ min 1 .Values.replicas }}
  {{- else }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  strategy:
    rollingUpdate:
      {{- /* On the nodes' network a new pod may have nowhere to run until an old one frees its ports. */}}
      maxUnavailable: {{ ternary 1 0 .Values.hostNetwork }}
      maxSurge: 1
  selector:
    matchLabels:
      {{- include "spark-gang.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "spark-gang.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      enableServiceLinks: false
      {{- /* The longest that a request in flight can take is 30 seconds. */}}
      {{- /* Only a replica that hands jobs back needs so long. */}}
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 300 }}
      {{- include "spark-gang.podPlacement" . | nindent 6 }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.affinity }}
      affinity:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - topologyKey: {{ . }}
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "spark-gang.selectorLabels" $ | nindent 14 }}
        {{- end }}
        {{- end }}
      containers:
        - name: spark-gang
          image: {{ include "spark-gang.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --listen={{ $host }}:{{ .Values.ports.webhook }}
            - --health-listen={{ $host }}:{{ .Values.ports.health }}
            - --webhook-configuration={{ $name }}
            {{- if $tlsSecret }}
            - --tls-cert=/etc/spark-gang/tls/tls.crt
            - --tls-key=/etc/spark-gang/tls/tls.key
            {{- else }}
            - --ca-secret={{ .Release.Namespace }}/{{ $name }}-ca
            - --service={{ $name }}.{{ .Release.Namespace }}
            {{- with .Values.certificates.selfManaged.leafLifetime }}
            - --leaf-lifetime={{ . }}
            {{- end }}
            {{- with .Values.certificates.selfManaged.caLifetime }}
            - --ca-lifetime={{ . }}
            {{- end }}
            {{- end }}
            {{- if $clientCA.configMap }}
            - --client-ca=/etc/spark-gang/client-ca/{{ $clientCA.key }}
            {{- end }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- if .Values.audit }}
            - --audit
            {{- end }}
            {{- if .Values.kueue.enabled }}
            - --kueue
            {{- end }}
            - --reservation={{ .Values.reservation }}
            - --max-wait={{ .Values.maxWait }}
            - --autoscaling={{ .Values.autoscaling }}
            - --read-settings={{ include "spark-gang.readsSettings" . }}
            - --protect-drivers={{ .Values.protectDrivers }}
            - --suspend={{ .Values.suspend }}
            {{- range $scheduler, $names := .Values.schedulerNames }}
            - --{{ $scheduler }}-names={{ join "," $names }}
            {{- end }}
            - --orphan-age={{ .Values.orphanAge }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            - --log-level={{ .Values.logLevel }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          {{- with .Values.extraEnv }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: webhook
              containerPort: {{ .Values.ports.webhook }}
            - name: health
              containerPort: {{ .Values.ports.health }}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          terminationMessagePolicy: FallbackToLogsOnError
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            {{- toYaml .Values.securityContext | nindent 12 }}
      {{- if or $tlsSecret $clientCA.configMap }}
          volumeMounts:
            {{- if $tlsSecret }}
            - {name: tls, mountPath: /etc/spark-gang/tls, readOnly: true}
            {{- end }}
            {{- if $clientCA.configMap }}
            - {name: client-ca, mountPath: /etc/spark-gang/client-ca, readOnly: true}
            {{- end }}
      volumes:
        {{- if $tlsSecret }}
        - name: tls
          secret:
            secretName: {{ quote $tlsSecret }}
        {{- end }}
        {{- if $clientCA.configMap }}
        - name: client-ca
          configMap:
            name: {{ quote $clientCA.configMap }}
        {{- end }}
      {{- end }}
