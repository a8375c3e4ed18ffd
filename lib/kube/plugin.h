/* Running a kubeconfig's exec plugin: directly, never through a shell. */
#pragma once

#include "lib/base/clock.h"
#include "lib/kube/config.h"

/*
 * Returns the `status` of the ExecCredential that the plugin printed. It lives in `arena`.
 * Whatever a plugin prints may be secret, so none of it goes into `error` or a log.
 */
const json_t *kube_plugin_run(struct arena *arena, const struct kube_plugin *plugin,
                              millis deadline, struct error *error);
