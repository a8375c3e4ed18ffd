"""What the tests on a real node share.

cluster     a cluster as its administrator sees it, through kubectl and helm
guest       a node in a virtual machine
images      builds the images and pushes them
jobs        real Spark jobs, from Kubeflow's operator or from spark-submit
own         a cluster of our own: a control plane, the peers and the guest
release     spark-gang's Helm release
schedulers  how to find each scheduler, ask for it, and read what is reserved there
tenant      a team's namespace, and the service account as which it submits and runs jobs
"""
