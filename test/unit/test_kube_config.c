/* Kubeconfig files, and the credentials that they lead to. */
#include "lib/base/json.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/kube/http.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct arena *arena;
static struct kube_config config;
static struct kube_keyring *keyring;
static struct error error;

static time_t skipped_seconds;

/* Takes the place of libc's, so that a test can let a minute pass. */
int clock_gettime(clockid_t id, struct timespec *tp)
{
    int result = (int)syscall(SYS_clock_gettime, id, tp);
    tp->tv_sec += skipped_seconds;
    return result;
}

static void setup(void)
{
    scratch_setup();
    arena = scratch_arena();
    log_set_level("error");
    unsetenv("KUBECONFIG");
    unsetenv("KUBERNETES_SERVICE_HOST");
    setenv("HOME", scratch_path(""), 1);
}

static void teardown(void)
{
    if (keyring)
        kube_keyring_free(keyring);
    keyring = NULL;
    skipped_seconds = 0;
    scratch_teardown();
}

static const char *write_config(const char *name, const char *cluster, const char *user)
{
    return scratch_write(name,
                         arena_printf(arena,
                                      "current-context: x\n"
                                      "contexts: [{name: x, context: {cluster: c, user: u}}]\n"
                                      "clusters: [{name: c, cluster: {%s}}]\n"
                                      "users: [{name: u, user: {%s}}]\n",
                                      cluster, user));
}

static void load(const char *path, const char *context)
{
    ck_assert_msg(kube_config_find(arena, path, context, &config, &error), "%s", error.message);
}

START_TEST(the_first_file_to_define_a_name_wins_and_paths_start_from_it)
{
    const char *first = scratch_write(
        "a/config", "users: [{name: u, user: {tokenFile: token}}]\n"
                    "contexts: [{name: other, context: {cluster: c, namespace: etl}}]\n");
    const char *second = write_config("b/config", "server: s, certificate-authority: ca.crt",
                                      "token: ignored, as: nobody");
    const char *third = scratch_write("c/config", "current-context: other\n");
    setenv("KUBECONFIG",
           arena_printf(arena, "%s::%s:%s:%s:%s:%s", scratch_path("missing"), first,
                        scratch_write("empty", ""), second, third, scratch_path("missing")),
           1);
    load(NULL, NULL);
    ck_assert_str_eq(config.token.file, scratch_path("a/token"));
    ck_assert_ptr_null(config.token.text);
    ck_assert_str_eq(config.ca.file, scratch_path("b/ca.crt"));
    ck_assert_ptr_null(config.namespace);

    load(NULL, "other");
    ck_assert_str_eq(config.namespace, "etl");
    ck_assert_ptr_null(config.token.file);
}
END_TEST

START_TEST(the_flag_comes_before_the_variable_and_that_before_home)
{
    ck_assert(!kube_config_find(arena, NULL, NULL, &config, &error));
    assert_contains(error.message, "pass --kubeconfig");
    write_config(".kube/config", "server: home", "");
    load(NULL, NULL);
    ck_assert_str_eq(config.server, "home");

    setenv("KUBECONFIG", scratch_path("variable"), 1);
    ck_assert(!kube_config_find(arena, NULL, NULL, &config, &error));
    assert_contains(error.message, "variable: No such file");
    write_config("variable", "server: variable", "");
    load(NULL, NULL);
    ck_assert_str_eq(config.server, "variable");

    load(write_config("with:colon", "server: flag", ""), NULL);
    ck_assert_str_eq(config.server, "flag");
}
END_TEST

static const char *const pod_hosts[][2] = {
    {"10.96.0.1", "https://10.96.0.1:6443"},
    {"fd00::1", "https://[fd00::1]:6443"},
};

START_TEST(a_pod_uses_its_service_account)
{
    setenv("KUBERNETES_SERVICE_HOST", pod_hosts[_i][0], 1);
    setenv("KUBERNETES_SERVICE_PORT", "6443", 1);
    scratch_write("account/namespace", "spark\n");
    kube_config_in_cluster(arena, scratch_path("account"), &config);
    ck_assert_str_eq(config.server, pod_hosts[_i][1]);
    ck_assert_str_eq(config.namespace, "spark");
    ck_assert_str_eq(config.token.file, scratch_path("account/token"));
    ck_assert_str_eq(config.ca.file, scratch_path("account/ca.crt"));
}
END_TEST

static const struct {
    const char *cluster, *user, *message;
} mistakes[] = {
    {"", "", "has no server"},
    {"server: 'ftp://me:hunter2@h'", "", "not a URL"},
    {"server: h, proxy-url: 'gopher://me:hunter2@p'", "", "proxy-url"},
    {"server: h, certificate-authority-data: '!'", "", "not base64"},
    {"server: h, certificate-authority: f, insecure-skip-tls-verify: true", "", "remove one"},
    {"server: h, certificate-authority: gone", "", "gone: No such file"},
    {"server: h", "client-key-data: hunter2x", "needs both"},
    {"server: h", "username: me, password: hunter2", "\"username\" is not supported"},
    {"server: h", "token: hunter2, as: admin", "\"as\" is not supported"},
    {"server: h", "auth-provider: {name: oidc}", "\"auth-provider\" is not supported"},
    {"server: h", "token: \"hunter2\\r\\nX-Header: 1\"", "line break"},
    {"server: h", "token: \"hunter2", "invalid YAML"},
    {"server: h", "exec: {command: c}", "apiVersion"},
    {"server: h", "exec: {command: c, apiVersion: v, args: [1]}", "args[0]"},
    {"server: h", "exec: {command: c, apiVersion: v, env: [{name: A}]}", "env[0]"},
};

START_TEST(a_mistake_is_named_and_no_secret_is)
{
    const char *path = write_config("config", mistakes[_i].cluster, mistakes[_i].user);
    ck_assert_ptr_null(kube_client_new(path, NULL, &error));
    assert_contains(error.message, mistakes[_i].message);
    ck_assert_ptr_null(strstr(error.message, "hunter2"));
}
END_TEST

static const struct {
    struct kube_config config;
    const char *url, *connect_to, *proxy;
    bool may_send_token;
} routes[] = {
    {{"api.example"}, "https://api.example:443", NULL, NULL, true},
    {{"https://me:pw@api.example/k8s/c1/"}, "https://api.example:443/k8s/c1", NULL, NULL, true},
    {{"http://api.example"}, "http://api.example:80", NULL, NULL, false},
    {{"https://127.example"}, "https://127.example:443", NULL, NULL, true},
    {{"http://127.0.0.2:8001"}, "http://127.0.0.2:8001", NULL, "", true},
    {{"https://[::1]:6443", "kubernetes"}, "https://kubernetes:6443", "::[::1]:6443", "", true},
    {{"https://localhost", NULL, "socks5://p:1"},
     "https://localhost:443",
     NULL,
     "socks5h://p:1",
     true},
};

START_TEST(a_server_is_reached_by_the_right_route)
{
    struct kube_endpoint endpoint;
    ck_assert(kube_endpoint_parse(arena, &routes[_i].config, &endpoint, &error));
    ck_assert_str_eq(endpoint.url, routes[_i].url);
    ck_assert_pstr_eq(endpoint.connect_to, routes[_i].connect_to);
    ck_assert_pstr_eq(endpoint.proxy, routes[_i].proxy);
    ck_assert_int_eq(endpoint.may_send_token, routes[_i].may_send_token);
}
END_TEST

static void open_keyring(const char *user)
{
    load(write_config("config", "server: h, certificate-authority-data: Q0E=", user), NULL);
    keyring = kube_keyring_new(&config, &error);
    ck_assert_msg(keyring, "%s", error.message);
}

static const struct kube_credentials *get(const struct kube_credentials *refused)
{
    return kube_keyring_get(keyring, arena, refused, clock_now() + 20 * SECOND, &error);
}

START_TEST(a_refused_token_is_reread_and_outlasts_its_file)
{
    scratch_write("token", "one\n");
    open_keyring("tokenFile: token, token: ignored");
    const struct kube_credentials *first = get(NULL);
    scratch_write("token", "two\n");
    ck_assert_str_eq(get(NULL)->token, "one");
    const struct kube_credentials *second = get(first);
    ck_assert_str_eq(second->token, "two");
    ck_assert_ptr_eq(get(first), second);
    scratch_write("token", "");
    ck_assert_str_eq(get(second)->token, "two");
}
END_TEST

START_TEST(a_token_file_is_reread_each_minute)
{
    scratch_write("token", "one");
    open_keyring("tokenFile: token");
    scratch_write("token", "two");
    skipped_seconds = 30;
    ck_assert_str_eq(get(NULL)->token, "one");
    skipped_seconds = 60;
    ck_assert_str_eq(get(NULL)->token, "two");
}
END_TEST

/* Each run's token is the number of runs so far. */
static void open_plugin(const char *before, const char *expiry, const char *settings)
{
    scratch_script(
        "plugin", arena_printf(arena,
                               "cd \"${0%%/*}\"; echo >> runs; %s\n"
                               "printf '{\"kind\": \"ExecCredential\", \"apiVersion\": \"v\", "
                               "\"status\": {\"token\": \"%%d\", \"expirationTimestamp\": \"%s\"}}'"
                               " $(wc -l < runs)",
                               before, expiry));
    open_keyring(arena_printf(arena, "exec: {command: ./plugin, apiVersion: v, %s}", settings));
}

START_TEST(a_plugin_gets_its_words_untouched)
{
    setenv("WORD", "ours", 1);
    open_plugin("printf '%s|' \"$@\" \"$WORD\" > words; echo \"$KUBERNETES_EXEC_INFO\" > info", "",
                "args: ['$HOME; a b', ''], env: [{name: WORD, value: '`x`'}], "
                "provideClusterInfo: true, interactiveMode: Never");
    ck_assert_str_eq(get(NULL)->token, "1");
    ck_assert_str_eq(scratch_read("words"), "$HOME; a b||`x`|");
    json_auto_t *info = json_loads(scratch_read("info"), 0, NULL);
    ck_assert(json_is_false(json_at(info, "spec", "interactive")));
    ck_assert_pstr_eq(json_text(info, "spec", "cluster", "certificate-authority-data"), "Q0E=");
}
END_TEST

static void *get_token(void *unused)
{
    (void)unused;
    ARENA(own);
    struct error problem;
    return strdup(kube_keyring_get(keyring, own, NULL, INT64_MAX, &problem)->token);
}

START_TEST(a_plugin_runs_once_for_all_until_it_is_refused)
{
    open_plugin("sleep 0.1", "2999-01-01T00:00:00Z", "");
    pthread_t threads[8];
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = thread_start("caller", get_token, NULL);
    for (size_t i = 0; i < COUNT(threads); i++) {
        void *token;
        pthread_join(threads[i], &token);
        ck_assert_str_eq(token, "1");
        free(token);
    }
    ck_assert_str_eq(get(get(NULL))->token, "2");
}
END_TEST

START_TEST(a_plugin_runs_again_when_its_token_expires)
{
    open_plugin("", clock_format_time(time(NULL) + 900).text, "");
    ck_assert_str_eq(get(NULL)->token, "1");
    skipped_seconds = 800;
    ck_assert_str_eq(get(NULL)->token, "1");
    skipped_seconds = 900;
    ck_assert_str_eq(get(NULL)->token, "2");
}
END_TEST

static const char *const plugin_faults[][2] = {
    {"echo hunter2; exit 3", "exited with status 3"},
    {"echo hunter2; exit", "did not print an ExecCredential"},
    {"echo '{\"kind\": \"ExecCredential\", \"apiVersion\": \"v\"}'; exit", "neither a token"},
    {"exec yes hunter2", "printed more than"},
    {"kill -TERM $$", "signal 15"},
};

START_TEST(a_failing_plugin_is_reported_without_its_output)
{
    open_plugin(plugin_faults[_i][0], "", "");
    ck_assert_ptr_null(get(NULL));
    assert_contains(error.message, plugin_faults[_i][1]);
    ck_assert_ptr_null(strstr(error.message, "hunter2"));
}
END_TEST

START_TEST(a_plugin_that_hangs_is_ended_at_the_deadline)
{
    open_plugin("exec sleep 600", "", "");
    ck_assert_ptr_null(kube_keyring_get(keyring, arena, NULL, clock_now() + 100, &error));
    assert_contains(error.message, "timed out");
}
END_TEST

START_TEST(a_missing_plugin_shows_its_install_hint)
{
    open_keyring("exec: {command: ./absent, apiVersion: v, installHint: ask for it}");
    ck_assert_ptr_null(get(NULL));
    assert_contains(error.message, "No such file or directory; ask for it");
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("kubeconfig");
    tcase_add_checked_fixture(tests, setup, teardown);
    tcase_add_test(tests, the_first_file_to_define_a_name_wins_and_paths_start_from_it);
    tcase_add_test(tests, the_flag_comes_before_the_variable_and_that_before_home);
    tcase_add_loop_test(tests, a_pod_uses_its_service_account, 0, COUNT(pod_hosts));
    tcase_add_loop_test(tests, a_mistake_is_named_and_no_secret_is, 0, COUNT(mistakes));
    tcase_add_loop_test(tests, a_server_is_reached_by_the_right_route, 0, COUNT(routes));
    tcase_add_test(tests, a_refused_token_is_reread_and_outlasts_its_file);
    tcase_add_test(tests, a_token_file_is_reread_each_minute);
    tcase_add_test(tests, a_plugin_gets_its_words_untouched);
    tcase_add_test(tests, a_plugin_runs_once_for_all_until_it_is_refused);
    tcase_add_test(tests, a_plugin_runs_again_when_its_token_expires);
    tcase_add_loop_test(tests, a_failing_plugin_is_reported_without_its_output, 0,
                        COUNT(plugin_faults));
    tcase_add_test(tests, a_plugin_that_hangs_is_ended_at_the_deadline);
    tcase_add_test(tests, a_missing_plugin_shows_its_install_hint);
    Suite *suite = suite_create("kube config");
    suite_add_tcase(suite, tests);
    return suite;
}
