/*
 * Plain spark-submit. It stores no application, so the webhook knows such a job by its pods alone.
 * `explain` describes one by its settings, and by a spec that holds its other arguments.
 */
#include "lib/base/manifest.h"
#include "lib/base/text.h"
#include "lib/plan/launcher.h"

#include <unistd.h>

/* spark-submit reads a template from the machine that it runs on, so it may well be here. */
static void read_template(struct spark_submission *submission, enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    struct spark_setting *file = spark_template_file(conf, role);
    const char *path = spark_conf_text(conf, file, NULL);
    if (text_starts(path, "file://"))
        path += sizeof "file://" - 1;
    if (!path || access(path, R_OK) != 0)
        return;
    struct list manifests = {0};
    struct error error;
    if (!manifests_read(conf->arena, path, &manifests, &error))
        spark_conf_refuse(conf, file, "cannot be read: %s", error.message);
    else if (manifests.count)
        submission->roles[role].template = ((const struct manifest *)manifests.items[0])->object;
    submission->roles[role].field = path;
}

static void read_submission(struct spark_submission *submission, const json_t *object,
                            struct spark_section spec)
{
    (void)object;
    struct spark_conf *conf = submission->conf;
    const char *mode =
        spark_conf_text(conf, spark_conf_find(conf, "spark.submit.deployMode"), NULL);
    submission->language = spark_language_of(json_text(spec.json, "mainFile"));
    submission->client_mode = text_is(text_or(json_text(spec.json, "deployMode"), mode), "client");
    for (enum spark_role role = 0; role < SPARK_ROLES; role++) {
        submission->roles[role].spark_3 = spark_is_3(json_text(spec.json, "sparkVersion"));
        read_template(submission, role);
    }
}

const struct launcher submit_launcher = {
    .kind = {.kind = "spark-submit"},
    .read_submission = read_submission,
};
