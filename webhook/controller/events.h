/* Telling a job's owner. spark-submit shows no admission warnings, so an Event is the only way. */
#pragma once

#include "webhook/cluster/cluster.h"

/*
 * Puts an Event on the decision's application, else on its pod. Each notice is reported once for
 * each run, however many replicas there are and however often they restart: an Event's name is
 * made from what it is about, and `reported` only saves asking again. Thread-safe.
 */
bool events_emit(const struct cluster *cluster, struct memo *reported,
                 const struct decision *decision, const struct notice *notice, millis deadline,
                 struct error *error);

/*
 * The same for a notice that says how things stand. If its Event exists but was last seen before
 * `renew_before`, it is made the latest again, which also keeps the API server from expiring it.
 */
bool events_keep_up(const struct cluster *cluster, const struct decision *decision,
                    const struct notice *notice, time_t renew_before, millis deadline,
                    struct error *error);
