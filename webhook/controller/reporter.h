/* Looks at all jobs every few seconds, for the queues' metrics and for Waiting Events. */
#pragma once

/* A thread's function, for a struct cluster. It runs until threads_stop(). */
void *reporter_run(void *cluster);
