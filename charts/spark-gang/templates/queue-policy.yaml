{{- if .Values.queuePolicy.enabled -}}
{{- $version := .Capabilities.KubeVersion.Version }}
{{- if not (semverCompare ">=1.30.0-0" $version) }}
{{- fail (printf "queuePolicy.enabled needs the ValidatingAdmissionPolicy of Kubernetes 1.30, and this is %s; turn it off, or give `helm template` your cluster's --kube-version" $version) }}
{{- end }}
{{- /* The rule of lib/plan/access.c, for every workload. The API server evaluates it once for each
Queue and shows it no other. A Queue does not name its children, so the only ancestor whose list
can be applied is root, which is above them all. */}}
{{- $name := printf "%s-queues" (include "spark-gang.name" .) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
spec:
  failurePolicy: Fail
  paramKind: {apiVersion: scheduling.volcano.sh/v1beta1, kind: Queue}
  matchConstraints:
    resourceRules:
      - apiGroups: [scheduling.volcano.sh]
        apiVersions: [v1beta1]
        resources: [podgroups]
        operations: [CREATE, UPDATE]
  variables:
    {{- /* Volcano takes an empty queue for the default one. */}}
    {{- range $variable, $group := dict "queue" "object" "oldQueue" "oldObject" }}
    - name: {{ $variable }}
      expression: >-
        {{ $group }}.?spec.?queue.orValue("") == "" ? "default" : {{ $group }}.spec.queue
    {{- end }}
    - name: entersQueue
      expression: >-
        (params.metadata.name == variables.queue || params.metadata.name == "root")
        && (oldObject == null || variables.oldQueue != variables.queue)
    {{- /* An entry becomes a regular expression only once it is known to have no syntax of one. */}}
    - name: isListed
      expression: >-
        params.metadata.?annotations[?"spark-gang/namespaces"].orValue("*").split(",").exists(entry,
        entry.matches("^[[:space:]]*[-a-z0-9*]+[[:space:]]*$")
        && request.namespace.matches("^" + entry.trim().replace("*", ".*") + "$"))
  validations:
    - expression: "!variables.entersQueue || variables.isListed"
      reason: Forbidden
      messageExpression: >-
        'queue "' + variables.queue + '" may not be used by namespace ' + request.namespace
        + '; choose another queue, or have it added to the annotation spark-gang/namespaces of queue "'
        + params.metadata.name + '"'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "spark-gang.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: {{ ternary "[Warn, Audit]" "[Deny]" .Values.audit }}
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}
