/* The window coding, and the API on hand-built heaps. */
#include "fake_heap.h"
#include "snapshot/write/encoder.h"
#include "suite.h"

#include <ghcdebug/snapshot.h>
#include <glib.h>
#include <sys/resource.h>
#include <unistd.h>

static uint64_t random_word(GRand *random)
{
    uint64_t word = (uint64_t)g_rand_int(random) << 32 | g_rand_int(random);
    word >>= g_rand_int_range(random, 0, 64);
    return g_rand_boolean(random) ? word : -word;
}

/* Adds parts of every kind, which may overlap, and notes in `expected` the words that they cover.
 */
static void add_random_parts(GRand *random, struct gd_encoder *encoder, uint64_t *words,
                             uint64_t *expected)
{
    void (*const ways[])(struct gd_encoder *, size_t, size_t) = {
        gd_encode_object, gd_encode_object, gd_encode_steps, gd_encode_literals};
    int32_t longest = 1 << g_rand_int_range(random, 1, 11);
    int32_t headers = 1 << g_rand_int_range(random, 0, 10);
    for (size_t at = 0, covered = 0; at < GD_WINDOW_WORDS;) {
        size_t wanted = (size_t)g_rand_int_range(random, 0, longest);
        size_t count = MIN(wanted, GD_WINDOW_WORDS - at);
        if (at >= covered)
            words[at] = (uint64_t)g_rand_int_range(random, 0, headers);
        ways[g_rand_int_range(random, 0, 4)](encoder, at, count);
        memcpy(expected + at, words + at, count * GD_WORD);
        covered = MAX(covered, at + count);
        int step = (int)count + g_rand_int_range(random, -3, 7) / 3;
        at += (size_t)MAX(step, 1);
    }
}

START_TEST(windows_come_back_as_they_were)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autofree uint64_t *words = g_malloc(GD_MEGABLOCK), *expected = g_malloc0(GD_MEGABLOCK);
    g_autofree uint64_t *decoded = memset(g_malloc(GD_MEGABLOCK), 0xff, GD_MEGABLOCK);
    for (size_t i = 0; i < GD_WINDOW_WORDS; i++)
        words[i] = random_word(random);
    struct gd_encoder *encoder = gd_encoder_new();
    gd_encoder_start(encoder, words);
    add_random_parts(random, encoder, words, expected);
    size_t size;
    const uint8_t *plain = gd_encoder_finish(encoder, &size);
    ck_assert_uint_le(size, GD_MOST_RECORD_BYTES);
    g_autofree uint8_t *copy = memcpy(g_malloc0(size + GD_WINDOW_SLACK), plain, size);
    ck_assert(gd_decode_window(copy, size, decoded));
    ck_assert(memcmp(decoded, expected, GD_MEGABLOCK) == 0);
    gd_encoder_free(encoder);
}
END_TEST

static const struct {
    size_t size;
    uint8_t bytes[32];
} bad_windows[] = {
    {4, {0}},                                                  /* No header. */
    {8, {9}},                                                  /* Literals past the end. */
    {9, {[8] = 0}},                                            /* A template that is not defined. */
    {11, {[8] = GD_OP_STEPS, 1, 0}},                           /* A step from before the window. */
    {12, {[8] = GD_OP_ZEROS, 0x81, 0x80, 0x08}},               /* One word too many. */
    {10, {[8] = GD_OP_LITERALS, 1}},                           /* A literal that is not there. */
    {13, {[8] = GD_OP_ZEROS, 1, GD_OP_STEPS, 1, 1}},           /* A difference that is not there. */
    {22, {[4] = 9, [17] = GD_OP_ZEROS, 1, GD_OP_STEPS, 1, 9}}, /* One of nine bytes. */
};

START_TEST(bad_windows_are_refused)
{
    g_autofree uint8_t *plain = g_malloc0(32 + GD_WINDOW_SLACK), *words = g_malloc(GD_MEGABLOCK);
    memcpy(plain, bad_windows[_i].bytes, sizeof bad_windows[_i].bytes);
    ck_assert(!gd_decode_window(plain, bad_windows[_i].size, words));
}
END_TEST

static struct fake_heap *fake;
static char *folder, *path;
static uint64_t first_link;

static void set_up(void)
{
    folder = g_dir_make_tmp("snapshot-XXXXXX", NULL);
    path = g_build_filename(folder, "heap", NULL);
    fake = fake_heap_new(3);
    uint64_t link = fake_info(fake, GHCDEBUG_CONSTR_1_1, 1, 1, "main:Main.Link", 0);
    uint64_t end = fake_info(fake, GHCDEBUG_CONSTR_0_1, 0, 1, "main:Main.End", 0);
    first_link = fake_static(fake, end, 1);
    for (size_t i = 1; i <= 3000; i++) {
        uint64_t next = first_link;
        first_link = fake_closure(fake, i % 3, link, 2);
        fake_set(fake, first_link, 0, next);
        fake_set(fake, first_link, 1, i);
    }
    fake_root(fake, GHCDEBUG_ROOT_SAVED, first_link);
}

/* Removing the folder fails if anything but the snapshot was left in it. */
static void tear_down(void)
{
    unlink(path);
    ck_assert_int_eq(rmdir(folder), 0);
    fake_heap_free(fake);
    g_free(path);
    g_free(folder);
}

static struct ghcdebug_snapshot_summary *save(uint64_t flags)
{
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = flags};
    struct ghcdebug_snapshot_summary *summary;
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    ck_assert_ptr_null(ghcdebug_heap_snapshot_summary(heap));
    assert_ok(ghcdebug_heap_snapshot(heap, path, &opts, &summary));
    ghcdebug_heap_close(heap);
    return summary;
}

START_TEST(a_saved_heap_has_its_payloads_unless_redacted)
{
    struct ghcdebug_snapshot_summary *written = save(_i ? GHCDEBUG_SNAPSHOT_REDACT : 0);
    ck_assert(written->complete && written->count == 3000 && written->size == 3000 * 24);
    struct ghcdebug_target *target;
    struct ghcdebug_heap *heap;
    uint64_t payload;
    assert_ok(ghcdebug_target_open(path, NULL, &target));
    assert_ok(ghcdebug_target_freeze(target, &heap));
    assert_ok(ghcdebug_read_bytes(ghcdebug_heap_reader(heap), first_link + 16, &payload, 8));
    ck_assert_uint_eq(payload, _i ? 0 : 3000);
    ck_assert_uint_eq(ghcdebug_heap_snapshot_summary(heap)->file_size, written->file_size);
    assert_fails(ghcdebug_read_bytes(ghcdebug_heap_reader(heap), 1ULL << 46, &payload, 8),
                 GHCDEBUG_ERR_MISSING, "does not hold");
    ghcdebug_heap_close(heap);
    ghcdebug_target_close(target);
    ghcdebug_snapshot_summary_free(written);
}
END_TEST

START_TEST(a_broken_list_of_roots_stays_incomplete)
{
    fake_root_list(fake, GHCDEBUG_ROOT_THREAD, first_link);
    struct ghcdebug_snapshot_summary *written = save(0);
    ck_assert(!written->complete);
    struct ghcdebug_target *target;
    struct ghcdebug_census *census;
    assert_ok(ghcdebug_target_open(path, NULL, &target));
    assert_ok(ghcdebug_target_census(target, NULL, &census));
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(census);
    ck_assert(!summary->complete && summary->total.count == 3000);
    ck_assert_str_eq(summary->problem, written->problem);
    ghcdebug_census_free(census);
    ghcdebug_target_close(target);
    ghcdebug_snapshot_summary_free(written);
}
END_TEST

static void cancel_when_writing(void *cancel, const char *phase, uint64_t done, uint64_t total)
{
    (void)done;
    (void)total;
    if (strcmp(phase, "writing") == 0)
        ghcdebug_cancel_trigger(cancel);
}

START_TEST(a_cancelled_snapshot_leaves_no_file)
{
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts, .threads = 1, .progress = cancel_when_writing};
    assert_ok(ghcdebug_cancel_new(&opts.cancel));
    opts.context = opts.cancel;
    struct ghcdebug_heap *heap = fake_open(fake, &opts);
    assert_fails(ghcdebug_heap_snapshot(heap, path, NULL, NULL), GHCDEBUG_ERR_CANCELLED, "cancel");
    ck_assert(!g_file_test(path, G_FILE_TEST_EXISTS));
    ghcdebug_heap_close(heap);
    ghcdebug_cancel_free(opts.cancel);
}
END_TEST

START_TEST(a_write_that_fails_anywhere_leaves_no_file)
{
    struct ghcdebug_snapshot_summary *whole = save(0);
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    struct rlimit before;
    ck_assert_int_eq(unlink(path) || getrlimit(RLIMIT_FSIZE, &before), 0);
    for (uint64_t room = whole->file_size - 1; room < whole->file_size; room -= 97) {
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){room, before.rlim_max});
        struct ghcdebug_error *err = ghcdebug_heap_snapshot(heap, path, NULL, NULL);
        setrlimit(RLIMIT_FSIZE, &before);
        assert_fails(err, GHCDEBUG_ERR_IO, path);
        ck_assert(!g_file_test(path, G_FILE_TEST_EXISTS));
    }
    ghcdebug_heap_close(heap);
    ghcdebug_snapshot_summary_free(whole);
}
END_TEST

START_TEST(an_unknown_flag_is_refused)
{
    struct ghcdebug_snapshot_opts opts = {.size = sizeof opts, .flags = 2};
    struct ghcdebug_heap *heap = fake_open(fake, NULL);
    assert_fails(ghcdebug_heap_snapshot(heap, path, &opts, NULL), GHCDEBUG_ERR_USAGE, "flag");
    ghcdebug_heap_close(heap);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_loop_test(tests, windows_come_back_as_they_were, 0, 24);
    tcase_add_loop_test(tests, bad_windows_are_refused, 0, G_N_ELEMENTS(bad_windows));
    tcase_add_loop_test(tests, a_saved_heap_has_its_payloads_unless_redacted, 0, 2);
    tcase_add_test(tests, a_broken_list_of_roots_stays_incomplete);
    tcase_add_test(tests, a_cancelled_snapshot_leaves_no_file);
    tcase_add_test(tests, a_write_that_fails_anywhere_leaves_no_file);
    tcase_add_test(tests, an_unknown_flag_is_refused);
}
