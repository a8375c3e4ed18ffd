#include "lib/kube/config.h"

#include "lib/base/buffer.h"
#include "lib/base/json.h"
#include "lib/base/manifest.h"
#include "lib/base/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount"

bool kube_value_read(struct arena *arena, struct kube_value value, const char **text,
                     struct error *error)
{
    AUTO(buffer_free) struct buffer file = {.limit = 4 * MIB};
    if (value.file && !buffer_read_file(&file, value.file, error))
        return false;
    struct list trimmed = text_split(arena, text_or(file.data, value.text), "");
    *text = trimmed.count ? trimmed.items[0] : NULL;
    return *text || !value.file || fail(error, "%s is empty", value.file);
}

static const char *variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

void kube_config_in_cluster(struct arena *arena, const char *account, struct kube_config *config)
{
    const char *host = text_or(variable("KUBERNETES_SERVICE_HOST"), "kubernetes.default.svc");
    if (strchr(host, ':') && *host != '[')
        host = arena_printf(arena, "[%s]", host);
    *config = (struct kube_config){
        .server = arena_printf(arena, "https://%s:%s", host,
                               text_or(variable("KUBERNETES_SERVICE_PORT"), "443")),
        .ca.file = arena_printf(arena, "%s/ca.crt", account),
        .token.file = arena_printf(arena, "%s/token", account),
    };
    struct error ignored;
    struct kube_value namespace = {.file = arena_printf(arena, "%s/namespace", account)};
    kube_value_read(arena, namespace, &config->namespace, &ignored);
}

/* A cluster, context or user, and the file that its relative paths start from. */
struct entry {
    const json_t *fields;
    const char *file;
};

/* As in kubectl, the first file that has a name defines all of it. */
static bool find_entry(struct arena *arena, struct list files, const char *kind, const char *name,
                       struct entry *entry, struct error *error)
{
    const char *plural = arena_printf(arena, "%ss", kind);
    *entry = (struct entry){.file = ""};
    list_each(const struct manifest, file, files) {
        const json_t *item = json_find(json_at(file->object, plural), "name", name);
        if (item) {
            *entry = (struct entry){json_at(item, kind), file->file};
            return true;
        }
    }
    return fail(error, "there is no %s \"%s\"; see kubectl config view", kind, text_or(name, ""));
}

static const char *resolve(struct arena *arena, struct entry entry, const char *path)
{
    if (!path || *path == '/')
        return path;
    const char *slash = strrchr(entry.file, '/');
    return slash ? arena_printf(arena, "%.*s/%s", (int)(slash - entry.file), entry.file, path)
                 : arena_printf(arena, "./%s", path);
}

/* Reads FIELD-data, else the path in FIELD. */
static bool read_value(struct arena *arena, struct entry entry, const char *field,
                       struct kube_value *value, struct error *error)
{
    const char *data = json_text(entry.fields, arena_printf(arena, "%s-data", field));
    if (!data) {
        value->file = resolve(arena, entry, json_text(entry.fields, field));
        return true;
    }
    value->text = text_unbase64(arena, data);
    return value->text || fail(error, "%s-data is not base64", field);
}

static bool is_set(struct kube_value value)
{
    return value.text || value.file;
}

static bool read_cluster(struct arena *arena, struct entry cluster, struct kube_config *config,
                         struct error *error)
{
    config->server = json_text(cluster.fields, "server");
    config->tls_server_name = json_text(cluster.fields, "tls-server-name");
    config->proxy = json_text(cluster.fields, "proxy-url");
    config->insecure = json_is_true(json_at(cluster.fields, "insecure-skip-tls-verify"));
    if (!config->server)
        return fail(error, "the cluster has no server");
    if (!read_value(arena, cluster, "certificate-authority", &config->ca, error))
        return false;
    return !config->insecure || !is_set(config->ca) ||
           fail(error, "the cluster has both a certificate authority and "
                       "insecure-skip-tls-verify; remove one");
}

/* The cluster as a plugin is told about it: the CA as data, and the plugin's own extension. */
static bool describe_cluster(struct arena *arena, struct entry cluster, struct kube_value ca,
                             struct kube_plugin *plugin, struct error *error)
{
    const char *pem;
    if (!kube_value_read(arena, ca, &pem, error))
        return false;
    json_t *info = arena_json(arena, json_deep_copy(cluster.fields));
    json_object_del(info, "certificate-authority");
    json_object_del(info, "extensions");
    if (pem)
        json_put(info, json_string(text_base64(arena, pem, strlen(pem))),
                 "certificate-authority-data");
    const json_t *extension = json_find(json_at(cluster.fields, "extensions"), "name",
                                        "client.authentication.k8s.io/exec");
    json_object_set(info, "config", json_at(extension, "extension"));
    plugin->cluster = info;
    return true;
}

static bool read_plugin_words(struct arena *arena, const json_t *exec, struct kube_plugin *plugin,
                              struct error *error)
{
    list_append(arena, &plugin->arguments, plugin->command);
    json_each(argument, json_at(exec, "args")) {
        if (!json_is_string(argument))
            return fail(error, "exec.args[%zu] is not a string; quote it", argument_index);
        list_append(arena, &plugin->arguments, json_string_value(argument));
    }
    list_append(arena, &plugin->arguments, NULL);
    json_each(item, json_at(exec, "env")) {
        const char *name = json_text(item, "name");
        const char *value = json_string_value(json_at(item, "value"));
        if (!name || !value)
            return fail(error, "exec.env[%zu] needs a name and a quoted value", item_index);
        list_append(arena, &plugin->environment, arena_printf(arena, "%s=%s", name, value));
    }
    return true;
}

static bool read_plugin(struct arena *arena, struct entry user, struct entry cluster,
                        struct kube_config *config, struct error *error)
{
    const json_t *exec = json_at(user.fields, "exec");
    struct kube_plugin *plugin = ARENA_NEW(arena, struct kube_plugin);
    config->plugin = plugin;
    plugin->command = json_text(exec, "command");
    plugin->api_version = json_text(exec, "apiVersion");
    plugin->install_hint = json_text(exec, "installHint");
    plugin->may_prompt = !text_is(json_text(exec, "interactiveMode"), "Never");
    if (!plugin->command || !plugin->api_version)
        return fail(error, "the user's exec needs a command and an apiVersion");
    if (strchr(plugin->command, '/'))
        plugin->command = resolve(arena, user, plugin->command);
    return read_plugin_words(arena, exec, plugin, error) &&
           (!json_is_true(json_at(exec, "provideClusterInfo")) ||
            describe_cluster(arena, cluster, config->ca, plugin, error));
}

static bool read_user(struct arena *arena, struct entry user, struct entry cluster,
                      struct kube_config *config, struct error *error)
{
    /* Ignoring one of these would make us act as somebody else. */
    static const char *const unsupported[] = {"auth-provider", "username", "as"};
    for (size_t i = 0; i < COUNT(unsupported); i++) {
        const json_t *field = json_at(user.fields, unsupported[i]);
        if (json_is_object(field) || json_nonempty(field))
            return fail(error,
                        "the user's \"%s\" is not supported; use a token, a client certificate or "
                        "an exec plugin",
                        unsupported[i]);
    }
    config->token.text = json_text(user.fields, "token");
    config->token.file = resolve(arena, user, json_text(user.fields, "tokenFile"));
    if (!read_value(arena, user, "client-certificate", &config->certificate, error) ||
        !read_value(arena, user, "client-key", &config->key, error))
        return false;
    if (is_set(config->certificate) != is_set(config->key))
        return fail(error, "the user needs both client-certificate and client-key");
    /* As in kubectl, a plugin runs only when there is nothing else. */
    if (is_set(config->token) || is_set(config->certificate) || !json_at(user.fields, "exec"))
        return true;
    return read_plugin(arena, user, cluster, config, error);
}

static bool read_context(struct arena *arena, struct list files, const char *name,
                         struct kube_config *config, struct error *error)
{
    for (size_t i = 0; !name && i < files.count; i++)
        name = json_text(((const struct manifest *)files.items[i])->object, "current-context");
    if (!name)
        return fail(error, "there is no current-context; set one, or pass --context");
    struct entry context;
    struct entry cluster;
    struct entry user;
    if (!find_entry(arena, files, "context", name, &context, error))
        return false;
    config->namespace = json_text(context.fields, "namespace");
    const char *cluster_name = json_text(context.fields, "cluster");
    const char *user_name = json_text(context.fields, "user");
    bool valid = find_entry(arena, files, "cluster", cluster_name, &cluster, error) &&
                 read_cluster(arena, cluster, config, error);
    if (valid && user_name)
        valid = find_entry(arena, files, "user", user_name, &user, error) &&
                read_user(arena, user, cluster, config, error);
    return valid || fail_in(error, "context \"%s\"", name);
}

static bool read_file(struct arena *arena, const char *path, struct list *files,
                      struct error *error)
{
    AUTO(buffer_free) struct buffer text = {.limit = 16 * MIB};
    return (buffer_read_file(&text, path, error) &&
            manifests_parse(arena, path, text.data, text.length, files, error)) ||
           fail_in(error, "cannot read the kubeconfig");
}

static bool exists(const char *path)
{
    return access(path, F_OK) == 0 || errno != ENOENT;
}

static bool read_files(struct arena *arena, struct list paths, const char *context,
                       struct kube_config *config, struct error *error)
{
    struct list files = {0};
    const char *names = NULL;
    list_each(const char, path, paths) {
        /* kubectl skips the missing files of a list, but with none left we say which is missing. */
        bool last_chance = !names && path_index + 1 == paths.count;
        if (!exists(path) && !last_chance)
            continue;
        if (!read_file(arena, path, &files, error))
            return false;
        names = names ? arena_printf(arena, "%s:%s", names, path) : path;
    }
    return read_context(arena, files, context, config, error) || fail_in(error, "%s", names);
}

bool kube_config_find(struct arena *arena, const char *kubeconfig, const char *context,
                      struct kube_config *config, struct error *error)
{
    *config = (struct kube_config){0};
    struct list paths = {0};
    if (kubeconfig)
        list_append(arena, &paths, arena_strdup(arena, kubeconfig));
    else
        paths = text_split(arena, variable("KUBECONFIG"), ":");
    if (paths.count)
        return read_files(arena, paths, context, config, error);

    /* Only a kubeconfig has contexts, so asking for one passes over the service account. */
    if (!context && variable("KUBERNETES_SERVICE_HOST") && exists(SERVICE_ACCOUNT "/token")) {
        kube_config_in_cluster(arena, SERVICE_ACCOUNT, config);
        return true;
    }
    const char *home = arena_printf(arena, "%s/.kube/config", text_or(variable("HOME"), ""));
    if (!exists(home))
        return fail(error,
                    "no cluster is configured: there is no service account token and no %s; pass "
                    "--kubeconfig or set KUBECONFIG",
                    home);
    list_append(arena, &paths, home);
    return read_files(arena, paths, context, config, error);
}
