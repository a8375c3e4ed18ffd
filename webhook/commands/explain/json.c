#include "lib/base/text.h"
#include "webhook/commands/explain/explain.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static json_t *texts_json(struct list texts)
{
    json_t *array = json_array();
    for (size_t i = 0; i < texts.count; i++)
        json_array_append_new(array, text_json(texts.items[i]));
    return array;
}

static void put_decision(json_t *json, const struct decision *decision)
{
    ARENA(arena);
    if (decision->placement.queue) {
        json_put(json, text_json(decision->placement.queue), "queue");
        json_put(json, text_json(text_or(decision->placement.source, "the default")),
                 "queueSource");
    }
    if (decision->group_name)
        json_put(json, text_json(decision->group_name), "group");
    if (decision->written)
        json_put(json, json_incref((json_t *)decision->written), decision->written_name);
    if (decision->gate_written)
        json_put(json, json_incref((json_t *)decision->gate_written), decision->gate_written_name);
    if (decision->gate_queue && !decision->placement.queue)
        json_put(json, text_json(decision->gate_queue), "queue");
    if (decision->denial)
        json_put(json, text_json(notice_text(arena, decision->denial)), "denial");
}

static json_t *explanation_json(const struct explanation *explanation)
{
    json_t *json = json_object();
    json_put(json, text_json(explanation->name), "name");
    json_put(json, text_json(explanation->namespace), "namespace");
    if (explanation->errors.count) {
        json_put(json, text_json(explanation->errors.items[0]), "error");
        json_put(json, texts_json(explanation->errors), "errors");
    } else {
        const struct spark_prediction *prediction = &explanation->prediction;
        json_put(json,
                 json_string_or_null(
                     explanation->decision.scheduler ? explanation->decision.scheduler_name : NULL),
                 "scheduler");
        for (enum spark_role role = SPARK_DRIVER; role < SPARK_ROLES; role++)
            json_put(json, resources_json(prediction->pods[role].requests), spark_role_name(role),
                     "requests");
        json_put(json, json_integer(prediction->executors.initial), "executor", "initial");
        put_decision(json, &explanation->decision);
    }
    list_each(const struct pair, hint, explanation->hints)
        json_put(json, json_string(hint->value), "hints", hint->key);
    json_put(json, texts_json(explanation->warnings), "warnings");
    return json;
}

void explain_print_json(const struct explanation *explanation)
{
    /* Dumped inside an array for the indentation, and printed without its "[" and "\n]". */
    json_auto_t *array = json_pack("[o]", explanation_json(explanation));
    char *text = must(json_dumps(array, JSON_INDENT(2)));
    fwrite(text + 1, 1, strlen(text) - 3, stdout);
    free(text);
}
