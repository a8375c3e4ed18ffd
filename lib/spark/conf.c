#include "lib/spark/conf.h"

#include "lib/base/buffer.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/spark/value.h"

#include <string.h>
#include <strings.h>

enum { MAX_REFERENCES = 64, MAX_REFERENCED_KEY = 1024, MAX_EXPANDED = 64 * 1024 };

struct spark_conf *spark_conf_new(struct arena *arena)
{
    struct spark_conf *conf = ARENA_NEW(arena, struct spark_conf);
    conf->arena = arena;
    conf->index = arena_json(arena, json_object());
    return conf;
}

void spark_conf_set(struct spark_conf *conf, struct spark_setting setting)
{
    json_object_set_new(conf->index, setting.key, json_integer((json_int_t)conf->settings.count));
    list_append(conf->arena, &conf->settings, ARENA_COPY(conf->arena, setting));
}

static struct spark_setting *setting_at(const struct spark_conf *conf, const json_t *place)
{
    return place ? (struct spark_setting *)conf->settings.items[json_integer_value(place)] : NULL;
}

struct spark_setting *spark_conf_find(const struct spark_conf *conf, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *key = arena_vprintf(conf->arena, format, arguments);
    va_end(arguments);
    return setting_at(conf, json_object_get(conf->index, key));
}

json_t *spark_conf_under(const struct spark_conf *conf, const char *prefix)
{
    json_t *found = arena_json(conf->arena, json_object());
    json_each_field(key, place, conf->index)
        if (text_starts(key, prefix))
            json_object_set_new(found, key + strlen(prefix),
                                text_json(setting_at(conf, place)->value));
    return found;
}

static void remark(struct spark_conf *conf, struct list *remarks,
                   const struct spark_setting *setting, const char *text)
{
    struct spark_remark *new = ARENA_NEW(conf->arena, struct spark_remark);
    new->source = setting->source;
    new->message = setting->value ? arena_printf(conf->arena, "%s: \"%.80s\" %s", setting->field,
                                                 setting->value, text)
                                  : arena_printf(conf->arena, "%s: %s", setting->field, text);
    list_append(conf->arena, remarks, new);
}

void spark_conf_refuse(struct spark_conf *conf, struct spark_setting *setting, const char *format,
                       ...)
{
    conf->refusals++;
    if (setting->refused)
        return;
    setting->refused = true;
    va_list arguments;
    va_start(arguments, format);
    const char *text = arena_vprintf(conf->arena, format, arguments);
    va_end(arguments);
    if (setting->value && strstr(setting->value, "{{") && strstr(setting->value, "}}"))
        text = "is a template; render it first";
    remark(conf, &conf->errors, setting, text);
}

void spark_conf_warn(struct spark_conf *conf, const struct spark_setting *setting,
                     const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    remark(conf, &conf->warnings, setting, arena_vprintf(conf->arena, format, arguments));
    va_end(arguments);
}

/* A reference to a setting that nobody set reads as that setting's default. */
static const char *referenced_value(const struct spark_conf *conf, const char *key)
{
    static const struct pair defaults[] = {
        {"spark.driver.memory", "1g"},
        {"spark.executor.memory", "1g"},
        {"spark.driver.cores", "1"},
        {"spark.executor.cores", "1"},
        {"spark.dynamicAllocation.minExecutors", "0"},
    };
    const struct spark_setting *setting = spark_conf_find(conf, "%s", key);
    return setting ? setting->value : pairs_get((struct pairs){defaults, COUNT(defaults)}, key);
}

/* Returns the reference that cannot be replaced, or NULL. The budget also ends cycles. */
static const char *expand(const struct spark_conf *conf, const char *text, int *budget,
                          struct buffer *out)
{
    for (const char *start, *end; (start = strstr(text, "${")) && (end = strchr(start, '}'));
         text = end + 1) {
        size_t length = (size_t)(end - start - 2);
        if (length > MAX_REFERENCED_KEY)
            return arena_strndup(conf->arena, start + 2, MAX_REFERENCED_KEY);
        const char *key = arena_strndup(conf->arena, start + 2, length);
        const char *value = referenced_value(conf, key);
        if (!value || --*budget < 0 || !buffer_append(out, text, (size_t)(start - text)))
            return key;
        const char *stuck = expand(conf, value, budget, out);
        if (stuck)
            return stuck;
    }
    return buffer_append(out, text, strlen(text)) ? NULL : "...";
}

const char *spark_conf_text(struct spark_conf *conf, struct spark_setting *setting,
                            const char *fallback)
{
    if (!setting)
        return fallback;
    if (!strstr(setting->value, "${"))
        return spark_trim(conf->arena, setting->value);
    AUTO(buffer_free) struct buffer expanded = {.limit = MAX_EXPANDED};
    int budget = MAX_REFERENCES;
    const char *stuck = expand(conf, setting->value, &budget, &expanded);
    if (!stuck)
        return spark_trim(conf->arena, arena_strdup(conf->arena, text_or(expanded.data, "")));
    spark_conf_refuse(conf, setting, "refers to ${%.80s}, which %s; write the value itself", stuck,
                      strchr(stuck, ':') ? "is known only when the job runs"
                                         : "is not set or refers to itself");
    return fallback;
}

void spark_conf_refuse_size(struct spark_conf *conf, struct spark_setting *setting)
{
    const char *meant = spark_respell_size(conf->arena, setting->value);
    spark_conf_refuse(conf, setting, "is not a Spark size; write %s",
                      text_or(meant, "a whole number and a unit, such as 512m or 2g"));
}

int64_t spark_conf_size(struct spark_conf *conf, struct spark_setting *setting, int64_t unit,
                        int64_t fallback)
{
    const char *text = spark_conf_text(conf, setting, NULL);
    int64_t size;
    if (text && spark_parse_size(text, unit, &size))
        return size;
    if (text)
        spark_conf_refuse_size(conf, setting);
    return fallback;
}

int32_t spark_conf_int(struct spark_conf *conf, struct spark_setting *setting, int32_t fallback)
{
    const char *text = spark_conf_text(conf, setting, NULL);
    int32_t value = fallback;
    if (text && !spark_parse_int(text, &value))
        spark_conf_refuse(conf, setting, "is not a whole number");
    return value;
}

double spark_conf_double(struct spark_conf *conf, struct spark_setting *setting, double fallback)
{
    const char *text = spark_conf_text(conf, setting, NULL);
    double value;
    if (text && spark_parse_double(text, &value))
        return value;
    if (text)
        spark_conf_refuse(conf, setting, "is not a number such as 0.25");
    return fallback;
}

bool spark_conf_bool(struct spark_conf *conf, struct spark_setting *setting)
{
    const char *text = spark_conf_text(conf, setting, NULL);
    if (!text || strcasecmp(text, "false") == 0)
        return false;
    if (strcasecmp(text, "true") == 0)
        return true;
    spark_conf_refuse(conf, setting, "is not a boolean to Spark; write true or false");
    return false;
}

const char *spark_scalar_text(struct arena *arena, const json_t *json)
{
    if (json_is_real(json))
        return arena_printf(arena, "%.15g", json_real_value(json));
    if (json_is_integer(json) || json_is_boolean(json))
        return json_format(arena, json);
    return json_string_value(json);
}
