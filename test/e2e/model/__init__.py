"""Random lives of many jobs, against two replicas that are killed and whose API calls fail.

balancer   picks a replica for each review
chaos      kills, latency and errors
client     a cheap API client
history    what happened to a job, for a failure's report
kueue      the same for jobs that ask for Kueue, with rules of their own
launchers  what each way of starting Spark does to the API server
life       the random order of one job's steps
link       a replica's faulty way to the API server
rest       what must hold once nothing happens
versions   every version of every object of a kind
volcano    enqueues and binds, and checks each start
world      the replicas, and rounds of jobs

VolcanoWorld and KueueWorld, in volcano_world and kueue.world, put them together.
The seed fixes each job's choices and the order of faults, but not how threads interleave.
"""
