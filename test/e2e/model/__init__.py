"""Random lives of many jobs, against two replicas that are killed and whose API calls fail.

balancer   picks a replica for each review
chaos      kills, latency and errors
client     a cheap API client
history    what happened to a job, for a failure's report
launchers  what each way of starting Spark does to the API server
life       the random order of one job's steps
link       a replica's faulty way to the API server
rest       what must hold once nothing happens
versions   every version of every group
volcano    enqueues and binds, and checks each start
world      puts them together, and runs rounds of jobs

The seed fixes each job's choices and the order of faults, but not how threads interleave.
"""
