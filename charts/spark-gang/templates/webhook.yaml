{{- /* What the hooks share. Unless the user supplies the CA there is no caBundle field, not
even an empty one: whoever injects it owns it, and no upgrade or sync can blank it.
clientConfig comes last, so that `unmarked` can add the copy that it needs. */}}
{{- define "spark-gang.hook" -}}
admissionReviewVersions: [v1]
{{ include "spark-gang.namespaceSelector" . }}
clientConfig:
  service:
    name: {{ include "spark-gang.name" . }}
    namespace: {{ .Release.Namespace | quote }}
    port: {{ .Values.service.port }}
    path: /mutate
  {{- if and (eq .Values.certificates.mode "secret") .Values.certificates.secret.caBundle }}
  caBundle: {{ b64enc .Values.certificates.secret.caBundle }}
  {{- end }}
{{- end }}

{{- $name := include "spark-gang.name" . }}
{{- $certificates := .Values.certificates }}
{{- $hasMatchConditions := eq (include "spark-gang.hasMatchConditions" .) "true" }}
{{- /* Without this annotation AKS rewrites every namespaceSelector, and Helm 4's upgrades conflict. */}}
{{- $keepsSelectors := "admissions.enforcer/disabled" }}
{{- $annotations := merge (deepCopy .Values.webhook.annotations) (dict $keepsSelectors "true") }}
{{- if eq $certificates.mode "certManager" }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (printf "%s/%s" .Release.Namespace $name) }}
{{- else if and (eq $certificates.mode "secret") (not $certificates.secret.caBundle) (not (omit $annotations $keepsSelectors)) }}
{{- fail "the API server would not trust your certificate; add --set-file certificates.secret.caBundle=ca.crt, or an injector's annotation in webhook.annotations" }}
{{- end }}
{{- $schedulers := list }}
{{- range .Values.schedulerNames }}{{ $schedulers = without (concat $schedulers .) "default-scheduler" }}{{ end }}

{{- $failsClosed := eq (include "spark-gang.podFailurePolicy" .) "Fail" }}
{{- $hasQueueLabel := `"kueue.x-k8s.io/queue-name" in object.metadata.labels` }}
{{- $isExecutor := `object.metadata.labels["spark-role"] == "executor"` }}
{{- $isOperators := `object.metadata.labels.exists(key, key in ["sparkoperator.k8s.io/app-name", "sparkoperator.k8s.io/connect-name", "spark.operator/spark-app-name"])` }}

{{- /* CEL expressions for the drivers that may turn out to want us: an operator's, and those that
Kueue's webhook gives to a LocalQueue called default. It may run before ours or after. */}}
{{- $undecided := list $isOperators }}
{{- with and .Values.kueue.enabled .Values.kueue.defaultQueueNamespaces }}
{{- $undecided = append $undecided (has "*" . | ternary "true" (printf "request.namespace in %s" (toJson .))) }}
{{- end }}

{{- /* CEL expressions for the pods that always go to `pods`, and never to `unmarked`. */}}
{{- $always := ternary (list) $undecided $failsClosed }}
{{- if and .Values.kueue.enabled (not (and $failsClosed (eq (include "spark-gang.hasPolicies" .) "true"))) }}
{{- /* Nothing on an executor shows that its driver is gated. Only outage-policies.yaml can tell. */}}
{{- $always = append $always $isExecutor }}
{{- end -}}

apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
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
    {{- if $hasMatchConditions }}
    matchConditions:
      - name: visibly-asks-for-a-scheduler
        expression: >-
          has(object.spec.schedulerName) && object.spec.schedulerName in {{ toJson $schedulers }}
          {{- range $always }}
          || {{ . }}
          {{- end }}
          {{- if .Values.kueue.enabled }}
          || {{ $hasQueueLabel }}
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

  {{- /* These ConfigMaps hold secrets, and nothing on them shows what their driver asked for.

  Settings are sent if they name one of our schedulers or Kueue's label, or something that may put
  those on the driver unseen: its pod template, a feature step, or a LocalQueue called default. A
  Kubeflow application says all that is needed, so its settings are never sent.

  The executors' pod template is stored before the settings, and seldom names a scheduler. So it is
  sent if it has any field that lib/plan/submitted.c takes from it. */}}
  {{- $asks := list
    (printf "(driver[.])?scheduler[.]name=(%s)[[:space:]]*$" (join "|" $schedulers | replace "." "[.]"))
    "driver[.]podTemplateFile="
    "driver[.]pod[.]featureSteps=" }}
  {{- $unseen := list }}
  {{- if .Values.kueue.enabled }}
  {{- $asks = append $asks "driver[.]label[.]kueue[.]x-k8s[.]io/queue-name=" }}
  {{- $unseen = .Values.kueue.defaultQueueNamespaces }}
  {{- end }}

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
      - name: template-sizes-or-places-executors
        expression: >-
          !has(object.data) || !("podspec-configmap-key" in object.data)
          || object.data["podspec-configmap-key"].matches(
          "requests|limits|overhead|schedulerName|nodeSelector|tolerations|affinity|topologySpreadConstraints|runtimeClassName|resourceClaims|activeDeadlineSeconds|priorityClassName|queue|kueue|spark-gang")
      {{- if not (has "*" $unseen) }}
      - name: settings-may-ask-for-a-scheduler
        expression: >-
          !has(object.data) || !("spark.properties" in object.data)
          || object.data["spark.properties"].matches("(?m)^spark[.]kubernetes[.]({{ join "|" $asks }})")
          {{- with $unseen }}
          || request.namespace in {{ toJson . }}
          {{- end }}
      {{- end }}
  {{- end }}

  - name: applications.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
    timeoutSeconds: {{ min 2 .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: None
    rules:
      - apiGroups: [sparkoperator.k8s.io, spark.apache.org]
        apiVersions: ["*"]
        resources: [sparkapplications, sparkconnects]
        operations: [CREATE, UPDATE]
        scope: Namespaced
  {{- if $hasMatchConditions }}

  {{- /* Pods that show nothing, but whose application, driver or a later webhook may yet ask for a
  scheduler. Most belong to jobs that want nothing of us, so this hook fails open. It may be called
  twice, and both timeouts together must stay under the 10 s after which spark-submit gives up.

  It comes after `pods`, whose patch marks a pod, so that no pod goes to both. But the API server
  tests the condition again before a second call, and never calls a hook that it skipped the first
  time. So the condition has to hold after our own patch, which then adds review-again, and after
  another webhook has named a scheduler or a LocalQueue. */}}

  - name: unmarked.spark-gang.internal
    {{- include "spark-gang.hook" . | nindent 4 }}
      {{- /* An upgrade that adds this hook takes pods away from `pods` at once. They would pass
      unseen until its caBundle is injected, so it gets a copy of the one that is in use. */}}
      {{- if not (and (eq $certificates.mode "secret") $certificates.secret.caBundle) }}
      {{- with (lookup "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "" $name).webhooks }}
      {{- with (first .).clientConfig.caBundle }}
      caBundle: {{ . }}
      {{- end }}
      {{- end }}
      {{- end }}
    timeoutSeconds: {{ min 4 .Values.webhook.timeoutSeconds }}
    failurePolicy: Ignore
    sideEffects: NoneOnDryRun
    reinvocationPolicy: IfNeeded
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    objectSelector:
      matchExpressions:
        - {key: spark-role, operator: In, values: [driver, executor, connect-server]}
    matchConditions:
      - name: others-may-ask-for-it
        expression: >-
          ({{ $isExecutor }} || {{ join " || " $undecided }})
          {{- range $always }}
          && !({{ . }})
          {{- end }}
      - name: shows-nothing-itself
        expression: >-
          has(object.metadata.annotations) && "spark-gang/review-again" in object.metadata.annotations
          || !({{ include "spark-gang.needsGroup" . }}
          && !("sparkoperator.k8s.io/app-name" in object.metadata.labels)
          || "spark-gang/gated-job" in object.metadata.labels
          || {{ include "spark-gang.isMarked" . | nindent 10 | trim }})
  {{- end }}
