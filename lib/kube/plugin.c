#include "lib/kube/plugin.h"

#include "lib/base/buffer.h"
#include "lib/base/json.h"
#include "lib/base/text.h"
#include "lib/kube/wait.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Every other call waits for the plugin, so a watch's long deadline must not apply to it. */
#define LONGEST_RUN (2 * MINUTE)

static bool is_interactive(const struct kube_plugin *plugin)
{
    return plugin->may_prompt && isatty(STDIN_FILENO) && isatty(STDERR_FILENO);
}

static void add_variable(struct arena *arena, struct list *variables, const char *variable)
{
    size_t name_length = strcspn(variable, "=") + 1;
    for (size_t i = 0; i < variables->count; i++)
        if (strncmp(variables->items[i], variable, name_length) == 0) {
            variables->items[i] = variable;
            return;
        }
    list_append(arena, variables, variable);
}

static char *const *make_environment(struct arena *arena, const struct kube_plugin *plugin)
{
    json_t *info =
        arena_json(arena, json_pack("{ss ss s{sb sO*}}", "kind", "ExecCredential", "apiVersion",
                                    plugin->api_version, "spec", "interactive",
                                    is_interactive(plugin), "cluster", plugin->cluster));
    struct list variables = {0};
    for (char **variable = environ; *variable; variable++)
        list_append(arena, &variables, *variable);
    list_each(const char, variable, plugin->environment)
        add_variable(arena, &variables, variable);
    add_variable(arena, &variables,
                 arena_printf(arena, "KUBERNETES_EXEC_INFO=%s", json_format(arena, info)));
    list_append(arena, &variables, NULL);
    return (char *const *)variables.items;
}

/* The plugin gets the terminal if there is one, but not our log, sockets or signal settings. */
static int spawn(const struct kube_plugin *plugin, int output, pid_t *pid)
{
    ARENA(arena);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    if (!is_interactive(plugin))
        posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    if (!isatty(STDERR_FILENO))
        posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);

    posix_spawnattr_t attributes;
    sigset_t signals;
    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int code =
        posix_spawnp(pid, plugin->command, &files, &attributes,
                     (char *const *)plugin->arguments.items, make_environment(arena, plugin));
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return code;
}

/* Reads until the plugin has exited, rather than to the end: a daemon it left may hold the pipe. */
static bool collect(pid_t pid, int input, millis deadline, struct buffer *output,
                    struct error *error)
{
    enum { EXIT_POLL_INTERVAL = 5 };
    struct pollfd readable = {.fd = input, .events = POLLIN};
    while (kube_wait_slice(deadline, "it to finish", error)) {
        siginfo_t child = {0};
        bool exited = waitid(P_PID, (id_t)pid, &child, WEXITED | WNOHANG | WNOWAIT) || child.si_pid;
        if (poll(&readable, 1, exited ? 0 : EXIT_POLL_INTERVAL) <= 0) {
            if (exited)
                return true;
            continue;
        }
        char block[4096];
        ssize_t length = read(input, block, sizeof block);
        if (length <= 0)
            readable.fd = -1;
        else if (!buffer_append(output, block, (size_t)length))
            return fail(error, "it printed more than %zu bytes", output->limit);
    }
    return false;
}

static bool finish(pid_t pid, int input, millis deadline, struct buffer *output,
                   struct error *error)
{
    bool exited = collect(pid, input, deadline, output, error);
    if (!exited)
        kill(pid, SIGKILL);
    int status = 0;
    waitpid(pid, &status, 0);
    if (!exited || !status)
        return exited;
    if (WIFSIGNALED(status))
        return fail(error, "it was killed by signal %d", WTERMSIG(status));
    return fail(error, "it exited with status %d; run it yourself to see why", WEXITSTATUS(status));
}

static bool capture(const struct kube_plugin *plugin, millis deadline, struct buffer *output,
                    struct error *error)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC))
        return fail(error, "cannot make a pipe: too many open files");
    pid_t pid;
    int code = spawn(plugin, ends[1], &pid);
    close(ends[1]);
    bool captured = code ? fail(error, "%s; %s", strerror(code),
                                text_or(plugin->install_hint, "install it or correct its path"))
                         : finish(pid, ends[0], deadline, output, error);
    close(ends[0]);
    return captured;
}

static bool check_answer(const struct kube_plugin *plugin, const json_t *answer,
                         struct error *error)
{
    if (!text_is(json_text(answer, "kind"), "ExecCredential") ||
        !text_is(json_text(answer, "apiVersion"), plugin->api_version))
        return fail(error, "it did not print an ExecCredential of %s", plugin->api_version);
    const char *certificate = json_text(answer, "status", "clientCertificateData");
    if (!certificate != !json_text(answer, "status", "clientKeyData"))
        return fail(error, "it gave only one of clientCertificateData and clientKeyData");
    return certificate || json_text(answer, "status", "token") ||
           fail(error, "it gave neither a token nor a client certificate");
}

const json_t *kube_plugin_run(struct arena *arena, const struct kube_plugin *plugin,
                              millis deadline, struct error *error)
{
    AUTO(buffer_free) struct buffer output = {.limit = MIB};
    millis latest = clock_now() + LONGEST_RUN;
    if (capture(plugin, deadline < latest ? deadline : latest, &output, error)) {
        const json_t *answer = json_parse(arena, output.data);
        if (check_answer(plugin, answer, error))
            return json_at(answer, "status");
    }
    fail_in(error, "credential plugin %s", plugin->command);
    return NULL;
}
