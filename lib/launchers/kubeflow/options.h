/* The arguments that Kubeflow's operator gives Spark for both of its kinds. */
#pragma once

#include "lib/plan/launcher.h"

/* sparkConf and the master. They come first, so the fields that follow win. */
void kubeflow_pass_conf(struct spark_conf *conf, struct spark_section spec);

/* A role's cores, memory and number, its application's labels, and its container's name. */
void kubeflow_pass_role(struct spark_conf *conf, const json_t *application,
                        struct spark_section pod, enum spark_role role);

void kubeflow_pass_dynamic_allocation(struct spark_conf *conf, struct spark_section spec);
