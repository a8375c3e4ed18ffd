{{- include "spark-gang.defaultNewValues" . -}}
{{- /* What the hooks share. Unless the user supplies the CA there is no caBundle field, not
even an empty one: whoever injects it owns it, and no upgrade or sync can blank it. */}}
{{- define "spark-gang.hook" -}}
admissionReviewVersions: [v1]
clientConfig:
  service:
    name: {{ include "spark-gang.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    port: {{ .Values.service.port }}
    path: /mutate
  {{- if and (eq .Values.certificates.mode "secret") .Values.certificates.secret.caBundle }}
  caBundle: {{ b64enc .Values.certificates.secret.caBundle }}
  {{- end }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: {{ ternary "NotIn" "In" (empty .Values.namespaces) }}
      values: {{ .Values.namespaces | default (include "spark-gang.systemNamespaces" . | fromJsonArray) | toJson }}
{{- end }}

{{- /* A CEL expression: the pod's metadata shows that it may want a batch scheduler. */}}
{{- define "spark-gang.isMarked" -}}
has(object.metadata.labels) && object.metadata.labels.exists(key, key in [
"sparkoperator.k8s.io/app-name", "sparkoperator.k8s.io/connect-name",
"spark.operator/spark-app-name", "scheduling.x-k8s.io/pod-group"])
|| has(object.metadata.annotations) && object.metadata.annotations.exists(key, key in [
"scheduling.k8s.io/group-name", "scheduling.volcano.sh/group-name",
"yunikorn.apache.org/task-groups", "yunikorn.apache.org/task-group-name"]
|| key.startsWith("spark-gang/"))
{{- end }}

{{- $name := include "spark-gang.name" . }}
{{- $certificates := .Values.certificates }}
{{- $hasMatchConditions := eq (include "spark-gang.hasMatchConditions" .) "true" }}
{{- $annotations := deepCopy .Values.webhook.annotations }}
{{- if eq $certificates.mode "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- else if and (eq $certificates.mode "secret") (not $certificates.secret.caBundle) (not $annotations) }}
{{- fail "the API server would not trust your certificate; add --set-file certificates.secret.caBundle=ca.crt, or an injector's annotation in webhook.annotations" }}
{{- end }}
{{- $schedulers := list }}
{{- range .Values.schedulerNames }}{{ $schedulers = concat $schedulers . }}{{ end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
  {{- with $annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
webhooks:
  - name: pods.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    failurePolicy: {{ include "spark-gang.podFailurePolicy" . }}
    sideEffects: NoneOnDryRun
    {{- /* The operator's own webhook may add sidecars or set the scheduler after us. */}}
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: spark-role, operator: In, values: [driver, executor, connect-server]}
    {{- /* With Kueue nothing on an executor shows whether its driver is gated, so all are sent.
    Hooks run in the order of their names, and before Kueue's a driver may still lack its label. */}}
    {{- if and $hasMatchConditions (not (and .Values.kueue.enabled (lt $name "kueue-"))) }}
    {{- /* A pod that shows no sign of a batch scheduler is never changed, so our outage must not
    block it. An application's label counts: only the application says what it asked for. */}}
    matchConditions:
      - name: may-want-a-batch-scheduler
        expression: >-
          has(object.spec.schedulerName) && object.spec.schedulerName in {{ toJson $schedulers }}
          {{- if .Values.kueue.enabled }}
          || object.metadata.labels["spark-role"] == "executor"
          || "kueue.x-k8s.io/queue-name" in object.metadata.labels
          {{- end }}
          || {{ include "spark-gang.isMarked" . | nindent 10 | trim }}
    {{- end }}

  - name: podgroups.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    rules:
      - apiGroups: [scheduling.volcano.sh, scheduling.x-k8s.io]
        apiVersions: ["*"]
        resources: [podgroups]
        operations: [CREATE]
        scope: Namespaced
    objectSelector:
      matchExpressions:
        - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [spark-gang]}
    {{- if $hasMatchConditions }}
    matchConditions:
      - name: is-an-applications-or-sparks
        expression: >-
          has(object.metadata.ownerReferences)
          && object.metadata.ownerReferences.exists(owner, owner.kind == "SparkApplication")
          || has(object.metadata.name)
          && object.metadata.name.matches("^spark-[0-9a-f]{32}-podgroup$")
    {{- end }}

  {{- /* VolcanoFeatureStep applies its group a second time, which would end the hold on it. */}}

  - name: holding.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ min 2 .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: None
    rules:
      - {apiGroups: [scheduling.volcano.sh], apiVersions: ["*"], resources: [podgroups], operations: [UPDATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: spark-gang/holding, operator: Exists}
        - {key: app.kubernetes.io/managed-by, operator: NotIn, values: [spark-gang]}
    {{- if $hasMatchConditions }}
    matchConditions:
      - name: gets-its-owner
        expression: >-
          has(object.metadata.ownerReferences) && !has(oldObject.metadata.ownerReferences)
    {{- end }}
  {{- if eq (include "spark-gang.readsSettings" .) "true" }}

  {{- /* A Kubeflow application says all that is needed, so its settings are not sent. */}}

  - name: settings.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ min 3 .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE], scope: Namespaced}
    matchConditions:
      - name: is-a-spark-drivers
        expression: >-
          has(object.metadata.name) && has(object.data) && has(object.metadata.ownerReferences)
          && object.metadata.ownerReferences.exists(owner, owner.kind == "Pod")
          && (object.metadata.name.endsWith("-podspec-conf-map") && "podspec-configmap-key" in object.data
          || object.metadata.name.matches("^spark-drv-.+-conf-map$") && "spark.properties" in object.data
          && !object.data["spark.properties"].contains("label.sparkoperator.k8s.io/app-name="))
  {{- end }}

  - name: applications.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: None
    rules:
      - apiGroups: [sparkoperator.k8s.io, spark.apache.org]
        apiVersions: ["*"]
        resources: [sparkapplications, sparkconnects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  {{- if and $hasMatchConditions (not .Values.kueue.enabled) }}

  {{- /* YuniKorn's admission controller names its scheduler after our turn, and a hook that was
  skipped is not reinvoked. So this one takes the executors that the pods hook skips, and fails
  open. Conditions are tested again for the second call, so YuniKorn's names must still match. */}}
  {{- $others := concat .Values.schedulerNames.volcano .Values.schedulerNames.coscheduling }}

  - name: executors.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ min 2 .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchLabels: {spark-role: executor}
    matchConditions:
      - name: yunikorn-may-claim-it
        expression: >-
          !(has(object.spec.schedulerName) && object.spec.schedulerName in {{ toJson $others }}
          || {{ include "spark-gang.isMarked" . | nindent 10 | trim }})
  {{- end }}
