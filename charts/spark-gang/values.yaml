image:
  # Where you pushed the image. The default is the name that `make image` gives it, which only
  # nodes that you loaded it into can run.
  repository: localhost/spark-gang
  # Defaults to the chart's appVersion.
  tag: ""
  # "sha256:…". Takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
# A list of {name: SECRET}.
imagePullSecrets: []

# The namespaces where Spark runs, which must exist. Hooks, watches and rights are limited to them.
# Empty means all, except that no hook applies to kube-system and kube-node-lease.
namespaces: []
# Change and deny nothing; log and count what would have been done.
# Only jobs that were changed before this was turned on still get their executors put in their group.
audit: false
# full: reserve the driver and its initial executors. elastic: the driver and its minimum executors.
# auto: as full, but give way to a queue that is owed its share, and to time.
reservation: auto
# How long the first job in line waits under auto before it starts with what fits. 0 is for ever.
maxWait: 30s
# Whether nodes are added on demand: true, false, or auto to look for cluster-autoscaler and Karpenter.
autoscaling: auto
# Size plain spark-submit jobs from the ConfigMap of their settings. For a job that may want a batch
# scheduler or Kueue, that passes through the webhook, secrets included. Off before Kubernetes 1.28.
readSettings: true
# Mark Volcano drivers as not preemptable, unless they say otherwise.
protectDrivers: true
# Suspend a Kubeflow SparkApplication while a ResourceQuota has no room for it. That takes the right
# to patch applications.
suspend: true
# The values of spec.schedulerName that each scheduler answers to.
schedulerNames:
  volcano: [volcano]
  yunikorn: [yunikorn]
  coscheduling: [scheduler-plugins-scheduler]
kueue:
  # Admit the jobs that have Kueue's queue label through Kueue. Needs Kubernetes 1.27 and Kueue's
  # v1beta2, and gives spark-gang the right to patch and delete pods; see admissionPolicies.
  enabled: false
  # The namespaces that have a LocalQueue called default. Any job there may use Kueue without saying
  # so, so the hooks get every driver, and with readSettings its settings. Leave none out, or its
  # jobs' executors may go uncounted. "*" is every namespace, and [] is none.
  defaultQueueNamespaces: ["*"]
# From Kubernetes 1.30, ValidatingAdmissionPolicies that let spark-gang patch and delete only the pods
# it gated, and that refuse pods which turn out to need it while no replica answers.
admissionPolicies: true
# How long a group with no owner and no pods is kept.
orphanAge: 10m
# debug, info, warn or error.
logLevel: info
# Further arguments of `spark-gang serve`, and further environment variables.
extraArgs: []
extraEnv: []

webhook:
  # What happens to a Spark pod that asks for a batch scheduler while no replica answers. Fail refuses
  # it. Ignore admits it unchanged, so it may run in the wrong queue. Audit mode always uses Ignore.
  failurePolicy: Fail
  # How long the API server waits for an answer, from 1 to 30.
  timeoutSeconds: 10
  # Annotations of the MutatingWebhookConfiguration.
  annotations: {}

queuePolicy:
  # A ValidatingAdmissionPolicy that holds every workload's Volcano PodGroup, in all namespaces, to
  # its queue's spark-gang/namespaces annotation. Needs Kubernetes 1.30. In audit mode it only warns.
  enabled: false

flowSchema:
  # A FlowSchema and a priority level, so that spark-gang's API calls do not wait behind the pod
  # creations that are waiting for spark-gang.
  enabled: true
  # Its part of the API server's seats. Kubernetes' own levels have 245 shares between them.
  shares: 20

certificates:
  # selfManaged: the replicas keep a CA in a Secret, and keep the hooks' caBundle right.
  # certManager: cert-manager issues the certificate and injects the caBundle.
  # secret: you supply both.
  mode: selfManaged
  selfManaged:
    # Durations such as 24h or 90d. Empty means the program's defaults.
    leafLifetime: ""
    caLifetime: ""
  certManager:
    # {name, kind, group} of an issuer that fills in ca.crt. Empty makes a CA for this release.
    issuerRef: {}
  secret:
    # A kubernetes.io/tls Secret in the release's namespace, valid for SERVICE.NAMESPACE.svc.
    name: ""
    # The PEM text of its CA. Leave it empty only if webhook.annotations has it injected.
    caBundle: ""
  clientCA:
    # A ConfigMap with the CA of the API server's client certificate. When set, callers without
    # such a certificate are refused; the API server must be configured to send one.
    configMap: ""
    key: ca.crt

# Use the nodes' network, for a control plane that cannot reach pod addresses. Needs another
# ports.webhook, and a namespace whose Pod Security level is privileged.
hostNetwork: false
# Empty is every address, of IPv4 and of IPv6.
listenAddress: ""
ports:
  # The firewall of a private GKE cluster lets the control plane reach 10250.
  webhook: 10250
  # Probes and metrics, over plain HTTP.
  health: 8080
service:
  # The port that the API server calls.
  port: 443
  annotations: {}

replicas: 2
# Whether only one node can run the replicas. Then there is no disruption budget, which would block
# that node's drain, and with hostNetwork there is one replica. With auto, Helm counts the nodes.
oneNode: auto
# The request covers the cache of about 6,000 applications. The limit leaves room for the 32 MB
# of request bodies that may be in flight. A CPU limit would only delay pods.
resources:
  requests:
    cpu: 20m
    memory: 48Mi
  limits:
    memory: 192Mi
# How long a terminating replica keeps answering, while the Service stops sending to it.
shutdownDelaySeconds: 5
podDisruptionBudget:
  # Evict one replica at a time.
  enabled: true

# Both satisfy the restricted Pod Security profile. The user comes from the image or the platform.
podSecurityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]

# Give it a class above your Spark jobs', so that they cannot preempt what admits them.
priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
# Empty spreads the replicas over nodes and zones where that is possible.
topologySpreadConstraints: []
podLabels: {}
podAnnotations: {}
serviceAccount:
  annotations: {}
# The name of every object. Defaults to the release's name, with "-spark-gang" unless it has that.
fullnameOverride: ""

networkPolicy:
  enabled: false
  # NetworkPolicy peers that may call the webhook, and that may read metrics. Empty means any.
  webhookFrom: []
  metricsFrom: []
  # The API server's addresses as peers (empty means any), and its ports behind the Service.
  apiServerTo: []
  apiServerPorts: [443, 6443]

monitoring:
  # These two need the Prometheus operator. `labels` are the ones your Prometheus selects by.
  serviceMonitor:
    enabled: false
    interval: 30s
    labels: {}
  alerts:
    enabled: false
    labels: {}
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"
