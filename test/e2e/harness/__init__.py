"""Runs spark-gang against a real Kubernetes control plane on loopback.

api            a thin REST client, and the kinds it is used with
build          applications, pods, groups, queues and nodes, as plain dicts
chart          what `helm template` renders, put to use without a kubelet
clock          puts a process's wall clock forward
control_plane  etcd, kube-apiserver and kube-controller-manager
expect         assertions about groups, pods and Events
jobs           what Spark and the operators do to start and end a job
kueue          a stand-in for Kueue, which admits, evicts and counts Workloads
later_webhook  somebody else's webhook for pods, called after ours
namespace      one test's namespace, with shortcuts for what tests do there
network        a namespace with only loopback, for peers that listen everywhere
offline        `serve --manifests`
process        child processes, ports and waiting
proxy          injects faults between spark-gang and the API server
relay          forwards connections, as a Service or a proxy would
release        a real Helm release
saved          a cluster in a file, for `jobs --manifests` and `queues --manifests`
spark_operator what the operator's webhook needs to start
status         `spark-gang jobs` and `spark-gang queues`
submitter      a service account that submits jobs, one by one or all at once
webhook        `spark-gang serve`
yunikorn       a stand-in for YuniKorn's admission controller
"""
