{{- /* The hook `unmarked` fails open. These policies refuse the pods that it let through although
they turn out to need us. The API server evaluates them by itself, after every mutating webhook. */}}

{{- /* Kubeflow's webhook sets schedulerName after our turn. */}}
{{- define "spark-gang.groupedPolicy" -}}
matchConstraints:
  {{- include "spark-gang.namespaceSelector" . | nindent 2 }}
  objectSelector:
    matchExpressions:
      - {key: spark-role, operator: In, values: [driver, executor]}
      - {key: sparkoperator.k8s.io/app-name, operator: Exists}
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
validations:
  - expression: >-
      !({{ include "spark-gang.needsGroup" . }})
      || {{ include "spark-gang.isMarked" . | nindent 6 | trim }}
    reason: Forbidden
    message: >-
      the pod names a batch scheduler, but spark-gang has not given it a group;
      check that spark-gang is ready and that the pod's SparkApplication exists
{{- end }}

{{- /* Evaluated once for each gated driver in the executor's namespace, which is `params`. */}}
{{- define "spark-gang.countedPolicy" -}}
paramKind: {apiVersion: v1, kind: Pod}
matchConstraints:
  {{- include "spark-gang.namespaceSelector" . | nindent 2 }}
  objectSelector:
    matchExpressions:
      - {key: spark-role, operator: In, values: [executor]}
      - {key: spark-gang/gated-job, operator: DoesNotExist}
  resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
validations:
  {{- /* We gate no pod that names its node, and none of YuniKorn's placeholders. */}}
  - expression: >-
      has(object.spec.nodeName)
      || "placeholder" in object.metadata.labels
      || object.metadata.?annotations.orValue({}).exists(key, key.endsWith("yunikorn.apache.org/placeholder"))
      || !object.metadata.?ownerReferences.orValue([]).exists(owner, owner.uid == params.metadata.uid)
    reason: Forbidden
    message: >-
      the executor's job is admitted through Kueue, but spark-gang has not gated the executor;
      check that spark-gang is ready
{{- end }}

{{- if and (eq (include "spark-gang.hasPolicies" .) "true") (eq (include "spark-gang.podFailurePolicy" .) "Fail") }}
{{- $name := include "spark-gang.name" . }}
{{- include "spark-gang.policy" (dict "root" . "name" (print $name "-grouped") "spec" (include "spark-gang.groupedPolicy" .)) }}
{{- if .Values.kueue.enabled }}
{{- $drivers := list
  (dict "key" "spark-gang/gated-job" "operator" "Exists")
  (dict "key" "spark-role" "operator" "In" "values" (list "driver" "connect-server")) }}
{{- $paramRef := dict "selector" (dict "matchExpressions" $drivers) "parameterNotFoundAction" "Allow" }}
{{- include "spark-gang.policy" (dict "root" . "name" (print $name "-counted") "spec" (include "spark-gang.countedPolicy" .) "paramRef" $paramRef) }}
{{- end }}
{{- end }}
