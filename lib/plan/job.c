#include "lib/plan/job.h"

#include "lib/base/text.h"

const struct spark_pod *job_verified_pod(const struct job *job, enum spark_role role)
{
    return job_pod(job, role) == job->unverified ? NULL : job_pod(job, role);
}

bool job_scheduler_is(const struct job *job, const char *name)
{
    return text_among(name, job->scheduler_names);
}

bool job_has_member(const struct job *job, const struct spark_pod *pod)
{
    if (!spark_pod_is_live(pod))
        return false;
    return pod == job->incoming ||
           text_is(scheduler_group_of(job->scheduler, pod->marks), job->decision.group_name);
}

bool job_schedules(const struct job *job, const struct spark_pod *pod)
{
    return job_has_member(job, pod) && job_scheduler_is(job, pod->scheduler_name);
}

enum spark_role job_first_role(const struct job *job)
{
    bool driver_is_outside = job->executor && !job_has_member(job, job->driver);
    return driver_is_outside ? SPARK_EXECUTOR : SPARK_DRIVER;
}

const struct group *job_find_group(const struct job *job, const char *name)
{
    return name ? job->view->group(job->view, job->scheduler, job->key.namespace, name) : NULL;
}

const char *job_run_group(const struct job *job, const char *run)
{
    return group_name(job->arena, job->scheduler, (struct job_key){SCOPE_RUN, .name = run});
}

const struct capacity *job_capacity(const struct job *job)
{
    return job->view->capacity(job->view, job->scheduler);
}

const char *job_annotation(const struct job *job, enum spark_role role, const char *key)
{
    const struct spark_pod *pod = job_pod(job, role);
    const struct spark_app *app = job_description(job);
    const char *value = app ? pairs_get(app->roles[role].marks.annotations, key) : NULL;
    return value || !pod ? value : pairs_get(pod->marks.annotations, key);
}

struct list job_asking_keys(const struct job *job)
{
    static const char *const ours[] = {EXECUTORS_HINT, CPU_HINT, MEMORY_HINT, RESOURCES_HINT,
                                       MODE_ANNOTATION};
    struct list keys = {0};
    /* A job behind a gate may go on to any of them. */
    for (const struct scheduler_names *entry = job->view->settings->schedulers; entry->scheduler;
         entry++)
        if (entry->scheduler->queues)
            list_append(job->arena, &keys, entry->scheduler->queues->annotation);
    for (size_t i = 0; i < COUNT(ours); i++)
        list_append(job->arena, &keys, ours[i]);
    return keys;
}

uint64_t job_hash_asks(const struct job *job, const struct spark_pod *pod)
{
    struct list keys = job_asking_keys(job);
    uint64_t hash = TEXT_HASH_SEED;
    list_each(const char, key, keys)
        hash = text_hash(hash, pairs_get(pod->marks.annotations, key));
    return hash;
}

const char *job_describe(const struct job *job)
{
    if (job->app)
        return arena_printf(job->arena, "%s %s/%s", job->app->launcher->kind.kind,
                            job->key.namespace, text_or(job->app->name, ""));
    const struct spark_pod *pod = job->driver ? job->driver : job->executor;
    return arena_printf(job->arena, "pod %s/%s", job->key.namespace,
                        text_or(pod ? pod->name : NULL, ""));
}

struct notice *job_notice(struct job *job, const struct notice_code *code, const char *fix,
                          const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct notice *notice = ARENA_MAKE(job->arena, struct notice, code,
                                       arena_vprintf(job->arena, format, arguments), fix);
    va_end(arguments);
    list_append(job->arena, &job->decision.notices, notice);
    return notice;
}

const struct notice *job_too_much(const struct job *job, const char *field)
{
    static const struct notice_code code = {"TooMuchToRead", SEVERITY_ERROR, CHECK_JOB_SETTINGS};
    return ARENA_MAKE(
        job->arena, struct notice, &code,
        arena_printf(job->arena,
                     "%s has more than %d KiB of scheduling settings in one object, with its %s",
                     job_describe(job), KEEP_LIMIT / 1024, field),
        "shorten that");
}

void job_mark(struct job *job, const char *map, const char *key, const char *value)
{
    json_put(job->decision.patch, json_string_or_null(value), "metadata", map, key);
}

struct write *job_write(struct job *job, struct write write)
{
    struct write *added = ARENA_COPY(job->arena, write);
    added->namespace = job->key.namespace;
    list_append(job->arena, &job->decision.writes, added);
    return added;
}

static time_t whole_seconds(millis duration)
{
    return (time_t)((duration + SECOND - 1) / SECOND);
}

void job_look_again(struct job *job, millis delay)
{
    time_t due = job->view->now + whole_seconds(delay);
    if (!job->decision.again_at || due < job->decision.again_at)
        job->decision.again_at = due;
}

bool job_has_lasted(struct job *job, time_t since, millis duration)
{
    time_t left = since + whole_seconds(duration) - job->view->now;
    if (left > 0)
        job_look_again(job, left * SECOND);
    return left <= 0;
}
