"""A cluster in which everything is real but the nodes and what runs in the pods.

apache        Apache's Spark operator, and its applications
autoscaler    adds nodes for pods that fit none
causes        what spark-gang's Events blame when a job does not fit
clusters      the kinds of cluster that a job meets
comparison    one case, without spark-gang and with it
connect       a job as a SparkConnect, and the server pod that the operator makes of it
coscheduling  the plugin of that name, as a scheduler
driver        the part of a Spark driver that keeps executors
job           one job, as Spark settings and as an application
kubelet       runs Spark pods as local processes, in place of the simulator
kueue         Kueue with its webhooks and kube-scheduler, and its queues
launchers     the ways to start a job
ledger        whether Kueue counted every pod that was let go, at every moment
peers         Volcano, YuniKorn and the Spark operator, from the directory in $PEERS
schedulers    what the other modules need to know of a scheduler
siblings      two queues that reclaim from each other
simulator     the kubelet
site          one test's nodes, queues, programs and jobs
timeline      every change to a namespace's pods and groups, in order
user          someone who runs `jobs`, `queues` and `doctor`
workloads     pods that are not Spark's
yunikorn      YuniKorn as such a scheduler, and its admission controller
"""
