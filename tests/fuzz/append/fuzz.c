/* Any file, continued in each format: it gains the sample, or is refused and left as it was. */
#include "../fuzz.h"

#include <ghcdebug.h>
#include <glib.h>
#include <sys/mman.h>
#include <unistd.h>

#define KEY "main:Main.Appended"

static bool append_sample(const char *path, const char *format)
{
    struct ghcdebug_output_opts opts = {sizeof opts, GHCDEBUG_OUTPUT_APPEND, format};
    struct ghcdebug_sink *sink = NULL;
    struct ghcdebug_error *err = ghcdebug_sink_open(path, &opts, &sink);
    if (err) {
        g_assert_cmpint(ghcdebug_error_code(err), ==, GHCDEBUG_ERR_BAD_FILE);
        ghcdebug_error_free(err);
        return false;
    }
    struct ghcdebug_census *census = ghcdebug_census_new();
    ghcdebug_census_add(census, KEY, ghcdebug_stats_of(8));
    g_assert_null(ghcdebug_sink_write(sink, 0, census));
    g_assert_null(ghcdebug_sink_close(sink));
    ghcdebug_census_free(census);
    return true;
}

static void try_format(const char *format, const uint8_t *data, size_t size)
{
    int fd = memfd_create("profile", MFD_CLOEXEC);
    g_assert_true(write(fd, data, size) == (ssize_t)size);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    bool appended = append_sample(path, format);
    g_autofree char *after = NULL;
    size_t length = 0;
    g_assert_true(g_file_get_contents(path, &after, &length, NULL));
    if (appended)
        g_assert_nonnull(memmem(after, length, KEY, strlen(KEY)));
    else
        g_assert_cmpmem(after, length, data, size);
    close(fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char *const formats[] = {"hp", "json", "csv", "trace"};
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++)
        try_format(formats[i], data, size);
    return 0;
}
