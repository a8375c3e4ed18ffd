/*
 * Plain spark-submit. It stores no application, so the webhook knows such a job by its pods alone.
 * `explain` describes one by its settings, and by a spec that holds its other arguments.
 */
#include "lib/base/text.h"
#include "lib/plan/launcher.h"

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
        struct spark_section template =
            spark_read_local_file(conf, spark_template_file(conf, role));
        submission->roles[role].template = template.json;
        submission->roles[role].field = template.field;
    }
}

const struct launcher submit_launcher = {
    .kind = {.kind = "spark-submit"},
    .read_submission = read_submission,
};
