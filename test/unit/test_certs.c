/* Certificates, the rules of the shared CA, and which pairs may be served. */
#include "certs/authorities.h"
#include "certs/source.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "test/unit/scratch.h"
#include "test/unit/suite.h"

#include <openssl/pem.h>
#include <string.h>

#define LIST(...)                                                                                  \
    ((struct list){(const void *[]){__VA_ARGS__}, COUNT(((const void *[]){__VA_ARGS__}))})

static struct arena *arena;
static struct error error;
static const struct list none;

static void setup(void)
{
    scratch_setup();
    arena = scratch_arena();
    log_set_level("error");
}

static const struct certificate *new_leaf(const struct certificate *ca, millis lifetime)
{
    return must((void *)certificate_new_leaf(arena, ca, LIST("localhost"), lifetime, &error));
}

static const char *joined(const char *first, const char *second)
{
    return arena_printf(arena, "%s%s", first, second);
}

START_TEST(a_leaf_begins_with_its_ca_and_ends_no_later)
{
    const struct certificate *ca = certificate_new_ca(arena, "test", 2 * DAY);
    const struct certificate *leaf = new_leaf(ca, DAY);
    ck_assert_int_eq(leaf->not_before, ca->not_before);
    ck_assert_int_lt(leaf->not_after, ca->not_after);
    ck_assert_int_le(leaf->not_before, time(NULL) - HOUR / SECOND);
    ck_assert_int_eq(new_leaf(ca, 3 * DAY)->not_after, ca->not_after);
    ck_assert_ptr_null(certificate_new_leaf(arena, leaf, LIST("localhost"), DAY, &error));
    assert_contains(error.message, "cannot sign");
}
END_TEST

static const char *const bad_names[] = {"",  "a,IP:10.0.0.1", "a b", "a..b", ".a", "é",
                                        "*", "[::1]"};

START_TEST(a_leaf_takes_only_real_names)
{
    const struct certificate *ca = certificate_new_ca(arena, "test", DAY);
    ck_assert(certificate_new_leaf(arena, ca, LIST("*.a-b.svc", "::1", "10.0.0.1"), DAY, &error));
    ck_assert(!certificate_new_leaf(arena, ca, LIST(bad_names[_i]), DAY, &error));
    assert_contains(error.message, "not a host name");
}
END_TEST

START_TEST(certificates_find_their_keys_in_any_order)
{
    const struct certificate *a = certificate_new_ca(arena, "a", DAY);
    const struct certificate *b = certificate_new_ca(arena, "b", DAY);
    const struct certificate *c = certificate_new_ca(arena, "c", DAY);
    struct list found = {0};
    ck_assert(certificates_parse(arena, authorities_bundle(arena, LIST(a, b, c)),
                                 authorities_keys(arena, LIST(c, a)), &found));
    ck_assert_uint_eq(found.count, 3);
    const char *keys[] = {a->key, NULL, c->key};
    for (size_t i = 0; i < COUNT(keys); i++)
        ck_assert_pstr_eq(((const struct certificate *)found.items[i])->key, keys[i]);
}
END_TEST

static bool accept_pair(void *context, const char *chain, const char *key, struct error *problem)
{
    (void)context, (void)chain, (void)key, (void)problem;
    return true;
}

static bool deliver(const char *chain, const char *key)
{
    return source_deliver(&(struct identity){.receive = accept_pair}, chain, key, &error);
}

START_TEST(a_chain_cut_inside_a_certificate_is_refused)
{
    const struct certificate *ca = certificate_new_ca(arena, "test", DAY);
    const struct certificate *leaf = new_leaf(ca, DAY);
    const char *chain = joined(leaf->pem, ca->pem);
    size_t first = strlen(leaf->pem);
    size_t all = strlen(chain);
    for (size_t cut = 0; cut <= all; cut++) {
        bool whole = cut == first || cut == first - 1 || cut >= all - 1;
        ck_assert_msg(deliver(arena_strndup(arena, chain, cut), leaf->key) == whole, "at %zu", cut);
    }
}
END_TEST

START_TEST(a_pair_must_match_and_be_valid)
{
    const struct certificate *ca = certificate_new_ca(arena, "test", DAY);
    const struct certificate *leaf = new_leaf(ca, DAY);
    const char *both = joined(leaf->key, leaf->pem);
    ck_assert(deliver(both, both));
    ck_assert(!deliver(joined(leaf->pem, ca->pem), ca->key));
    ck_assert(!deliver(leaf->pem, arena_strndup(arena, leaf->key, strlen(leaf->key) / 2)));
    assert_contains(error.message, "the key is");
    const struct certificate *expired = new_leaf(ca, 0);
    ck_assert(!deliver(expired->pem, expired->key));
    assert_contains(error.message, "expired at");
    struct certificate old = *certificate_new_ca(arena, "test", 0);
    ck_assert(deliver(joined(leaf->pem, old.pem), leaf->key));
    old.not_after += DAY / SECOND; /* So that a leaf outlives it. */
    leaf = new_leaf(&old, DAY);
    ck_assert(!deliver(joined(leaf->pem, old.pem), leaf->key));
    assert_contains(error.message, "in its chain expired at");
}
END_TEST

/* As the certificate was before it was renewed. Its signature no longer fits. */
static const char *expired_copy(const struct certificate *certificate)
{
    BIO *in = BIO_new_mem_buf(certificate->pem, -1);
    BIO *out = BIO_new(BIO_s_mem());
    X509 *x509 = PEM_read_bio_X509(in, NULL, NULL, NULL);
    ck_assert(X509_gmtime_adj(X509_getm_notAfter(x509), -1));
    ck_assert(i2d_re_X509_tbs(x509, NULL) > 0 && PEM_write_bio_X509(out, x509));
    char *text;
    long length = BIO_get_mem_data(out, &text);
    const char *pem = arena_strndup(arena, text, (size_t)length);
    X509_free(x509);
    BIO_free(in);
    BIO_free(out);
    return pem;
}

START_TEST(an_expired_copy_of_a_renewed_issuer_does_no_harm)
{
    const struct certificate *ca = certificate_new_ca(arena, "test", DAY);
    const struct certificate *leaf = new_leaf(ca, DAY);
    const char *expired = expired_copy(ca);
    ck_assert(!deliver(joined(leaf->pem, expired), leaf->key));
    ck_assert(deliver(joined(leaf->pem, joined(expired, ca->pem)), leaf->key));
    ck_assert(deliver(joined(leaf->pem, joined(ca->pem, expired)), leaf->key));
}
END_TEST

/* The rules look only at text and times. */
static const struct certificate old = {"old ", .not_before = 0, .not_after = 9000};
static const struct certificate twin = {"twin ", .not_before = 0, .not_after = 9000};
static const struct certificate new = {"new ", .not_before = 6000, .not_after = 15000};

static const char *merged(struct list stored, struct list known, time_t now)
{
    return authorities_bundle(arena, authorities_merge(arena, stored, known, now));
}

START_TEST(replicas_reach_the_same_set_in_any_order)
{
    ck_assert_str_eq(merged(LIST(&new, &twin), LIST(&old, &new), 7000), "old twin new ");
    ck_assert_str_eq(merged(LIST(&old), LIST(&new, &twin), 7000), "old twin new ");
    ck_assert_str_eq(merged(none, LIST(&old), 8999), "old ");
}
END_TEST

START_TEST(clocks_that_differ_do_not_fight_over_an_expired_ca)
{
    ck_assert_str_eq(merged(LIST(&old, &new), none, 9899), "old new ");
    ck_assert_str_eq(merged(LIST(&old, &new), none, 9900), "new ");
    ck_assert_str_eq(merged(LIST(&new), LIST(&old), 9000), "new ");
}
END_TEST

START_TEST(a_ca_is_replaced_in_the_last_third_of_its_life)
{
    const millis lifetime = 9000 * SECOND;
    ck_assert(authorities_need_another(none, lifetime, 0));
    ck_assert(!authorities_need_another(LIST(&old), lifetime, 5999));
    ck_assert(authorities_need_another(LIST(&old), lifetime, 6000));
    ck_assert(!authorities_need_another(LIST(&old, &new), lifetime, 6000));
    ck_assert(authorities_need_another(LIST(&new), lifetime, 5999));
    /* Replicas with other settings would otherwise make CAs without end. */
    ck_assert(!authorities_need_another(LIST(&old), 100 * lifetime, 5999));
    ck_assert(!authorities_need_another(LIST(&old), lifetime / 100, 6000));
}
END_TEST

static const struct {
    const struct certificate *current;
    time_t now;
    millis published_for;
    const struct certificate *chosen;
} choices[] = {
    {NULL, 6000, SECOND - 1, NULL}, /* A first CA is given a moment. */
    {NULL, 6000, SECOND, &old},     /* A new replica starts with the surer one. */
    {&old, 6000, 10 * MINUTE - 1, &old},
    {&old, 6000, 10 * MINUTE, &new},
    {&old, 8989, 4 * SECOND, &old}, /* Time is running out. */
    {&old, 8989, 5 * SECOND, &new},
    {&old, 9000, SECOND, &new},
    {&new, 6000, 0, &new}, /* A wiped caBundle does not turn us back. */
    {&new, 15000, HOUR, NULL},
    {&new, 5999, HOUR, &old}, /* The clock was set back. */
};

START_TEST(a_ca_signs_only_after_it_has_been_published)
{
    struct publication first = {&old, 0};
    struct publication second = {&new, 0};
    ck_assert_ptr_eq(authorities_choose(LIST(&first, &second), choices[_i].current, choices[_i].now,
                                        choices[_i].published_for),
                     choices[_i].chosen);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("certs");
    tcase_add_checked_fixture(tests, setup, scratch_teardown);
    tcase_add_test(tests, a_leaf_begins_with_its_ca_and_ends_no_later);
    tcase_add_loop_test(tests, a_leaf_takes_only_real_names, 0, COUNT(bad_names));
    tcase_add_test(tests, certificates_find_their_keys_in_any_order);
    tcase_add_test(tests, a_chain_cut_inside_a_certificate_is_refused);
    tcase_add_test(tests, a_pair_must_match_and_be_valid);
    tcase_add_test(tests, an_expired_copy_of_a_renewed_issuer_does_no_harm);
    tcase_add_test(tests, replicas_reach_the_same_set_in_any_order);
    tcase_add_test(tests, clocks_that_differ_do_not_fight_over_an_expired_ca);
    tcase_add_test(tests, a_ca_is_replaced_in_the_last_third_of_its_life);
    tcase_add_loop_test(tests, a_ca_signs_only_after_it_has_been_published, 0, COUNT(choices));
    Suite *suite = suite_create("certs");
    suite_add_tcase(suite, tests);
    return suite;
}
