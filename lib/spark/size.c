#include "lib/spark/size.h"

#include "lib/base/text.h"
#include "lib/spark/value.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    DEFAULT_HEAP_MIB = 1024,
    DEFAULT_MIN_OVERHEAD_MIB = 384,
    DEFAULT_EXECUTORS = 2,
    SMALLEST_HEAP_MIB = 450, /* What Spark's memory manager insists on at start-up. */
    MAX_DEVICE_KINDS = 64,
};

#define JVM_OVERHEAD_FACTOR 0.1
#define NON_JVM_OVERHEAD_FACTOR 0.4

static const char *rule_of(const struct spark_setting *setting)
{
    return setting ? setting->field : "Spark's default";
}

/* Then its value is only a fallback, by which no other setting may be judged. */
static bool is_refused(const struct spark_setting *setting)
{
    return setting && setting->refused;
}

/* spark-submit checks a few settings as written, before any trimming or ${substitution}. */
static int32_t positive_int(struct spark_conf *conf, struct spark_setting *setting,
                            int32_t fallback, const char *advice)
{
    int32_t value = fallback;
    if (setting && (!spark_parse_int(setting->value, &value) || value <= 0))
        spark_conf_refuse(conf, setting, "is not a whole number above 0%s", advice);
    return value;
}

static struct spark_memory heap(struct spark_conf *conf, const char *role)
{
    struct spark_setting *setting = spark_conf_find(conf, "spark.%s.memory", role);
    if (!setting)
        return (struct spark_memory){DEFAULT_HEAP_MIB, rule_of(NULL)};
    const char *text = spark_trim(conf->arena, setting->value);
    int64_t bytes = 0;
    int64_t mib = DEFAULT_HEAP_MIB;
    if (!spark_parse_size(text, SPARK_BYTE, &bytes) || !spark_parse_size(text, SPARK_MIB, &mib))
        spark_conf_refuse_size(conf, setting);
    else if (bytes <= 0)
        spark_conf_refuse(conf, setting, "must be above 0");
    else if (mib < SMALLEST_HEAP_MIB)
        spark_conf_warn(conf, setting, "is below the %dm that Spark needs to start; raise it",
                        SMALLEST_HEAP_MIB);
    return (struct spark_memory){mib, setting->field};
}

struct factor {
    double value;
    const char *rule;
};

static struct factor overhead_factor(const struct spark_submission *submission, const char *role)
{
    struct spark_conf *conf = submission->conf;
    /* Spark raises the default while it builds the driver pod, which client mode never does. */
    struct factor factor = {JVM_OVERHEAD_FACTOR, rule_of(NULL)};
    if (submission->language != SPARK_JVM && !submission->client_mode)
        factor = (struct factor){NON_JVM_OVERHEAD_FACTOR, "Spark's default for Python and R"};

    struct spark_setting *shared = spark_conf_find(conf, "spark.kubernetes.memoryOverheadFactor");
    if (shared)
        factor = (struct factor){spark_conf_double(conf, shared, factor.value), shared->field};
    if (shared && !(factor.value >= 0))
        spark_conf_refuse(conf, shared, "must be 0 or more");

    struct spark_setting *own = spark_conf_find(conf, "spark.%s.memoryOverheadFactor", role);
    if (own)
        factor = (struct factor){spark_conf_double(conf, own, JVM_OVERHEAD_FACTOR), own->field};
    if (own && !(factor.value > 0))
        spark_conf_refuse(conf, own, "must be above 0");
    return factor;
}

static struct spark_memory amount(struct spark_conf *conf, struct spark_setting *setting,
                                  int64_t unit)
{
    int64_t size = spark_conf_size(conf, setting, unit, 0);
    if (size < 0)
        spark_conf_refuse(conf, setting, "must not be negative");
    return (struct spark_memory){size / (SPARK_MIB / unit), setting ? setting->field : NULL};
}

static struct spark_memory overhead(const struct spark_submission *submission, enum spark_role role,
                                    int64_t heap_mib)
{
    struct spark_conf *conf = submission->conf;
    const char *name = spark_role_name(role);
    /* Spark reads the factor and the minimum, and may refuse them, even when it needs neither. */
    struct factor factor = overhead_factor(submission, name);
    struct spark_setting *least = spark_conf_find(conf, "spark.%s.minMemoryOverhead", name);
    if (least && submission->roles[role].spark_3) {
        spark_conf_warn(conf, least, "has no effect before Spark 4; set memoryOverhead instead");
        least = NULL;
    }
    int64_t least_mib = spark_conf_size(conf, least, SPARK_MIB, DEFAULT_MIN_OVERHEAD_MIB);

    struct spark_setting *given = spark_conf_find(conf, "spark.%s.memoryOverhead", name);
    if (!given)
        given = spark_conf_find(conf, "spark.yarn.%s.memoryOverhead", name);
    if (given && role == SPARK_EXECUTOR)
        return amount(conf, given, SPARK_MIB);
    if (given) {
        int64_t mib = spark_conf_size(conf, given, SPARK_MIB, 0);
        bool knows_heap = !is_refused(spark_conf_find(conf, "spark.driver.memory"));
        if (knows_heap && heap_mib > 0 && mib < -heap_mib)
            spark_conf_refuse(conf, given, "makes the driver's memory negative");
        return (struct spark_memory){mib, given->field};
    }

    /* Scala's toInt truncates, saturates, and makes 0 of NaN, as fmax does here. */
    int64_t mib = (int64_t)fmin(fmax(factor.value * (double)heap_mib, 0), INT32_MAX);
    if (mib >= least_mib)
        return (struct spark_memory){
            mib, arena_printf(conf->arena, "%g x heap: %s", factor.value, factor.rule)};
    return (struct spark_memory){
        least_mib, arena_printf(conf->arena, "%s, since %g x heap is only %" PRId64 "Mi",
                                least ? least->field : "Spark's minimum", factor.value, mib)};
}

static struct spark_memory off_heap(struct spark_conf *conf)
{
    struct spark_setting *enabled = spark_conf_find(conf, "spark.memory.offHeap.enabled");
    struct spark_setting *size = spark_conf_find(conf, "spark.memory.offHeap.size");
    struct spark_memory memory = amount(conf, size, SPARK_BYTE);
    if (!spark_conf_bool(conf, enabled))
        return (struct spark_memory){0};
    if (!size)
        spark_conf_refuse(conf, enabled, "needs spark.memory.offHeap.size; set it, such as to 1g");
    else if (!memory.mib)
        spark_conf_refuse(conf, size, "is below 1m; here a bare number is bytes, so add a unit");
    return memory;
}

static struct spark_memory pyspark(const struct spark_submission *submission)
{
    struct spark_conf *conf = submission->conf;
    struct spark_memory memory =
        amount(conf, spark_conf_find(conf, "spark.executor.pyspark.memory"), SPARK_MIB);
    /* Executors go by this setting, which in cluster mode Spark sets from the language. */
    struct spark_setting *type = spark_conf_find(conf, "spark.kubernetes.resource.type");
    bool python = submission->client_mode ? text_is(spark_conf_text(conf, type, NULL), "python")
                                          : submission->language == SPARK_PYTHON;
    return python ? memory : (struct spark_memory){0};
}

static quantity cpu_quantity(struct spark_conf *conf, struct spark_setting *setting,
                             quantity fallback)
{
    const char *text = spark_conf_text(conf, setting, NULL);
    quantity value;
    if (text && quantity_parse(text, &value))
        return value;
    if (text)
        spark_conf_refuse(conf, setting, "is not a Kubernetes quantity such as 500m or 2");
    return fallback;
}

static void size_cpu(struct spark_conf *conf, const char *role, struct spark_size *size)
{
    struct spark_setting *cores = spark_conf_find(conf, "spark.%s.cores", role);
    struct spark_setting *request =
        spark_conf_find(conf, "spark.kubernetes.%s.request.cores", role);
    struct spark_setting *limit = spark_conf_find(conf, "spark.kubernetes.%s.limit.cores", role);
    const char *advice = arena_printf(
        conf->arena, "; for part of a core, set coreRequest or spark.kubernetes.%s.request.cores",
        role);
    size->cpu = cpu_quantity(conf, request, positive_int(conf, cores, 1, advice) * QUANTITY_ONE);
    const struct spark_setting *source = request ? request : cores;
    size->cpu_rule = rule_of(source);
    if (cpu_quantity(conf, limit, QUANTITY_MAX) < size->cpu && limit && !is_refused(source))
        spark_conf_refuse(conf, limit, "is below the request of %s cpu (%s); raise it",
                          quantity_format(conf->arena, size->cpu, false), size->cpu_rule);
}

/* spark.executor.resource.gpu.{amount,vendor} make a request for "vendor/gpu". */
static struct resources add_device(struct spark_conf *conf, enum spark_role role,
                                   const char *prefix, struct spark_setting *mention,
                                   struct resources requests)
{
    const char *rest = mention->key + strlen(prefix);
    const char *device = arena_strndup(conf->arena, rest, strcspn(rest, "."));
    struct spark_setting *count = spark_conf_find(conf, "%s%s.amount", prefix, device);
    struct spark_setting *vendor = spark_conf_find(conf, "%s%s.vendor", prefix, device);
    if (!count) {
        spark_conf_refuse(conf, mention, "needs %s%s.amount as well", prefix, device);
        return requests;
    }
    if (mention != count) /* Once for each device, however many settings it has. */
        return requests;
    /* An executor's settings pass through a properties file, which trims them. */
    const char *text = role == SPARK_DRIVER ? count->value : spark_trim(conf->arena, count->value);
    int32_t value = 0;
    if (!spark_parse_int(text, &value))
        spark_conf_refuse(conf, count, "is not a whole number; only tasks can share a device");
    if (value > 0 && !vendor)
        spark_conf_refuse(conf, count, "needs %s%s.vendor as well, such as nvidia.com", prefix,
                          device);
    if (value <= 0 || !vendor)
        return requests;
    const char *name =
        arena_printf(conf->arena, "%s/%s", spark_trim(conf->arena, vendor->value), device);
    return resources_with(conf->arena, requests, name, value * QUANTITY_ONE);
}

static struct resources devices(struct spark_conf *conf, enum spark_role role)
{
    const char *prefix = arena_printf(conf->arena, "spark.%s.resource.", spark_role_name(role));
    struct resources requests = {0};
    for (size_t i = 0; i < conf->settings.count; i++) {
        struct spark_setting *setting = (struct spark_setting *)conf->settings.items[i];
        if (!text_starts(setting->key, prefix))
            continue;
        requests = add_device(conf, role, prefix, setting, requests);
        if (requests.count > MAX_DEVICE_KINDS) {
            spark_conf_refuse(conf, setting, "makes more than %d kinds of device",
                              MAX_DEVICE_KINDS);
            break;
        }
    }
    return requests;
}

struct spark_size spark_size_container(const struct spark_submission *submission,
                                       enum spark_role role)
{
    struct spark_conf *conf = submission->conf;
    struct spark_size size = {.heap = heap(conf, spark_role_name(role))};
    size.overhead = overhead(submission, role, size.heap.mib);
    if (role == SPARK_EXECUTOR) {
        size.off_heap = off_heap(conf);
        size.pyspark = pyspark(submission);
    }
    size_cpu(conf, spark_role_name(role), &size);
    quantity mib =
        (quantity)size.heap.mib + size.overhead.mib + size.off_heap.mib + size.pyspark.mib;
    size.requests = resources_with(conf->arena, devices(conf, role), "cpu", size.cpu);
    size.requests = resources_with(conf->arena, size.requests, "memory", mib * QUANTITY_MIB);
    return size;
}

void spark_check_client_driver(struct spark_conf *conf)
{
    heap(conf, "driver");
    positive_int(conf, spark_conf_find(conf, "spark.driver.cores"), 1, "");
}

static struct spark_executors dynamic_executors(struct spark_conf *conf,
                                                struct spark_setting *instances)
{
    struct spark_setting *minimum = spark_conf_find(conf, "spark.dynamicAllocation.minExecutors");
    struct spark_setting *maximum = spark_conf_find(conf, "spark.dynamicAllocation.maxExecutors");
    struct spark_setting *candidates[] = {
        minimum, spark_conf_find(conf, "spark.dynamicAllocation.initialExecutors"), instances};
    struct spark_executors executors = {.rule = "dynamic allocation with no minimum"};
    for (size_t i = 0; i < COUNT(candidates); i++) {
        int32_t count = spark_conf_int(conf, candidates[i], 0);
        if (count <= executors.initial)
            continue;
        executors.initial = count;
        executors.rule = candidates[i]->field;
        if (candidates[i] == minimum)
            executors.minimum = count;
    }
    if (spark_conf_int(conf, maximum, INT32_MAX) < executors.initial)
        spark_conf_refuse(conf, maximum, "is below the %d initial executors (%s); raise it",
                          executors.initial, executors.rule);
    return executors;
}

/* The setting that sends the work somewhere other than to executor pods, or NULL. */
static const struct spark_setting *master_without_pods(const struct spark_conf *conf)
{
    const struct spark_setting *master = spark_conf_find(conf, "spark.master");
    const char *url = master ? spark_trim(conf->arena, master->value) : NULL;
    if (text_starts(url, "local") || text_starts(url, "spark://"))
        return master;
    master = spark_conf_find(conf, "spark.kubernetes.driver.master");
    return master && text_starts(spark_trim(conf->arena, master->value), "local") ? master : NULL;
}

struct spark_executors spark_count_executors(struct spark_conf *conf)
{
    const struct spark_setting *master = master_without_pods(conf);
    if (master)
        return (struct spark_executors){.rule = master->field, .no_pods = true};
    struct spark_setting *instances = spark_conf_find(conf, "spark.executor.instances");
    struct spark_setting *dynamic = spark_conf_find(conf, "spark.dynamicAllocation.enabled");
    if (spark_conf_bool(conf, dynamic)) {
        struct spark_executors executors = dynamic_executors(conf, instances);
        executors.dynamic = true;
        return executors;
    }
    if (is_refused(dynamic))
        return (struct spark_executors){0};
    return (struct spark_executors){
        .initial = positive_int(conf, instances, DEFAULT_EXECUTORS,
                                "; raise it, or turn dynamic allocation on"),
        .rule = instances ? instances->field : NULL,
    };
}
