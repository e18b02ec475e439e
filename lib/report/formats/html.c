/* Censuses as a chart, which is replaced after each and not before the first; a heap as a report.
 */
#include "base/json.h"
#include "report/export/export.h"
#include "report/export/history.h"
#include "report/export/page.h"
#include "report/format.h"
#include "report/sink.h"

#include <sys/stat.h>

#define DATA_START "{\"chart\":1,"
#define LARGEST_FILE (256 << 20)

struct chart {
    char *path;
    bool is_stream; /* It cannot be replaced, so it is written once, at the end. */
    struct gd_history *history;
    uint64_t samples; /* All so far, whether the history kept them or not. */
    GString *latest;  /* JSON members about the last sample. Empty before the first. */
};

static struct ghcdebug_error *write_chart(struct chart *chart, bool running)
{
    g_autoptr(GString) json = g_string_new(NULL);
    GD_JSON_OBJECT (json, NULL) {
        GD_JSON(json, "chart", 1);
        GD_JSON_FIELDS(json, chart, samples);
        GD_JSON(json, "running", running);
        gd_json_raw(json, NULL, chart->latest->str);
        gd_history_append(chart->history, json);
    }
    return gd_write_page(&gd_chart_page, json, chart->path, GD_SHARED);
}

/* Counts are kept for the last sample alone, in the order of its point's keys. */
static void remember(struct chart *chart, const struct ghcdebug_sample *sample)
{
    const struct ghcdebug_summary *summary = sample->summary;
    /* In a container every run has the same pid. JavaScript keeps 53 bits. */
    uint64_t run = sample->facts->instance ? sample->facts->instance % (UINT64_C(1) << 53)
                                           : (uint64_t)sample->facts->pid;
    struct gd_point point = {sample->time, 0, sample->facts->rss, run,
                             summary->complete ? 0 : MAX(summary->missed, 1)};
    g_string_truncate(chart->latest, 0);
    gd_append_facts(chart->latest, sample->facts);

    g_autofree struct gd_key_size *sizes = g_new(struct gd_key_size, GD_HISTORY_POINT_KEYS);
    size_t count = 0;
    const struct ghcdebug_entry *entry;
    GD_JSON_ARRAY (chart->latest, "counts")
        for (size_t i = 0;
             (entry = ghcdebug_census_entry(sample->census, i)) && entry->stats.size > 0; i++) {
            point.total += (uint64_t)entry->stats.size;
            if (count == GD_HISTORY_POINT_KEYS)
                continue;
            GD_JSON(chart->latest, NULL, entry->stats.count);
            sizes[count++] = (struct gd_key_size){entry->key, (uint64_t)entry->stats.size};
        }
    gd_history_add(chart->history, &point, sizes, count);
    chart->samples++;
}

static struct ghcdebug_error *take_sample(void *context, const struct ghcdebug_sample *sample)
{
    struct chart *chart = context;
    /* When the page is written for the last time, the target and its files are forgotten. */
    GD_TRY(ghcdebug_output_check(chart->path));
    remember(chart, sample);
    return chart->is_stream ? NULL : write_chart(chart, true);
}

static struct ghcdebug_error *close_chart(void *context)
{
    struct chart *chart = context;
    struct ghcdebug_error *err = chart->latest->len ? write_chart(chart, false) : NULL;
    gd_history_free(chart->history);
    g_string_free(chart->latest, TRUE);
    g_free(chart->path);
    g_free(chart);
    return err;
}

static struct ghcdebug_error *load(struct chart *chart, off_t size, double *last_time)
{
    g_autofree char *page = NULL;
    g_autoptr(GError) failure = NULL;
    if (size <= LARGEST_FILE && !g_file_get_contents(chart->path, &page, NULL, &failure))
        return gd_error(GHCDEBUG_ERR_IO, "cannot continue the chart: %s", failure->message);
    char *data = page ? strstr(page, DATA_START) : NULL;
    char *end = data ? strstr(data, "</script>") : NULL;
    if (end)
        *end = '\0';
    if (!end || !gd_history_load(chart->history, data, &chart->samples, last_time))
        return gd_error(GHCDEBUG_ERR_BAD_FILE,
                        "%s is not a whole chart of ours, so it cannot be continued; name another "
                        "file, or leave out `GHCDEBUG_OUTPUT_APPEND`",
                        chart->path);
    return NULL;
}

static struct ghcdebug_error *open_chart(const char *path, bool append, double *last_time,
                                         struct ghcdebug_sink **out)
{
    struct stat status = {0};
    struct chart *chart = g_new(struct chart, 1);
    *chart = (struct chart){
        .path = g_strdup(path),
        .is_stream = strcmp(path, "-") == 0 || (!stat(path, &status) && !S_ISREG(status.st_mode)),
        .history = gd_history_new(),
        .latest = g_string_new(NULL),
    };
    struct ghcdebug_error *err = append ? load(chart, status.st_size, last_time) : NULL;
    if (err)
        ghcdebug_error_free(close_chart(chart));
    else
        *out = gd_sink_new(take_sample, close_chart, chart);
    return err;
}

const struct gd_format gd_html_format = {
    "html", {".html", ".htm"}, .open = open_chart, .write_export = gd_write_report};
