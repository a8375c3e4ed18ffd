/* Telling a job's owner. spark-submit shows no admission warnings, so an Event is the only way. */
#pragma once

#include "webhook/cluster/backend.h"

struct events;

struct events *events_new(const struct backend *backend);
void events_free(struct events *events);

/*
 * Puts an Event on the plan's application, else on its pod. Each notice is reported once for each
 * run, however many replicas there are and however often they restart. Thread-safe.
 */
bool events_emit(struct events *events, const struct gang_plan *plan,
                 const struct gang_notice *notice, millis deadline, struct error *error);

/* True the first time that it is asked about `id`, give or take a limited memory. */
bool events_first_time(struct events *events, uint64_t id);
