#include "base/error.h"
#include "census/trend.h"
#include "haskell/name_match.h"
#include "report/sink.h"

#include <ghcdebug/budget.h>
#include <ghcdebug/text.h>
#include <glib.h>

#define MOST_POINTS 1024

struct ghcdebug_budget {
    enum ghcdebug_budget_kind kind;
    char *glob;
    struct ghcdebug_sink *sink;
    struct ghcdebug_verdict verdict;
    bool has_trend; /* Some run of the program had two samples. */

    /* Of the program's present run: one sample in every `stride`. */
    int64_t pid;
    uint64_t instance, seen, stride;
    struct gd_trend_point points[MOST_POINTS];
    size_t count;
    struct ghcdebug_verdict before_restart;
};

static int64_t matching_size(struct ghcdebug_budget *budget, const struct ghcdebug_census *census)
{
    int64_t size = 0;
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++) {
        if (!budget->glob || gd_name_matches(budget->glob, entry->key)) {
            size += CLAMP(entry->stats.size, 0, INT64_MAX / 2 - size);
            budget->verdict.matched = true;
        }
    }
    return size;
}

static void add_point(struct ghcdebug_budget *budget, struct gd_trend_point point)
{
    if (budget->seen++ % budget->stride)
        return;
    if (budget->count == MOST_POINTS) {
        for (budget->count = 0; budget->count < MOST_POINTS / 2; budget->count++)
            budget->points[budget->count] = budget->points[2 * budget->count];
        budget->stride *= 2;
    }
    budget->points[budget->count++] = point;
}

/* A restart empties the heap, so each run of the program has a trend of its own. */
static int64_t growth(struct ghcdebug_budget *budget, const struct ghcdebug_sample *sample,
                      int64_t size)
{
    if (!budget->seen || sample->facts->pid != budget->pid ||
        sample->facts->instance != budget->instance) {
        budget->pid = sample->facts->pid;
        budget->instance = sample->facts->instance;
        budget->seen = budget->count = 0;
        budget->stride = 1;
        budget->before_restart = budget->verdict;
    }
    add_point(budget, (struct gd_trend_point){sample->time, size});
    budget->has_trend |= budget->count > 1;
    budget->verdict.used = budget->before_restart.used;
    budget->verdict.time = budget->before_restart.time;
    return gd_trend_growth(budget->points, budget->count);
}

static struct ghcdebug_error *weigh(void *context, const struct ghcdebug_sample *sample)
{
    struct ghcdebug_budget *budget = context;
    struct ghcdebug_verdict *verdict = &budget->verdict;
    int64_t used = matching_size(budget, sample->census);
    if (budget->kind == GHCDEBUG_BUDGET_GROWTH)
        used = growth(budget, sample, used);
    if (used > verdict->used) {
        verdict->used = used;
        verdict->time = sample->time;
    }
    verdict->exceeded = verdict->used > verdict->limit;
    verdict->samples++;
    if (!sample->summary->complete)
        gd_sink_fall_short(budget->sink, "a census missed part of the heap");
    return NULL;
}

/* `*glob` is NULL if there is only a size. */
static struct ghcdebug_error *parse(const char *text, char **glob, uint64_t *limit)
{
    /* The last, since a constructor may be an operator such as :=. */
    const char *equals = strrchr(text, '=');
    g_autofree char *name = equals ? g_strstrip(g_utf8_make_valid(text, equals - text)) : NULL;
    g_autofree char *size = g_strstrip(g_strdup(equals ? equals + 1 : text));
    if ((name && !*name) || !gd_succeeded(ghcdebug_parse_size(size, limit)))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "'%s' is no budget; write SIZE or NAME=SIZE, like 64M or Session=1k", text);
    *glob = g_steal_pointer(&name);
    return NULL;
}

struct ghcdebug_error *ghcdebug_budget_new(enum ghcdebug_budget_kind kind, const char *text,
                                           struct ghcdebug_budget **out)
{
    if (kind != GHCDEBUG_BUDGET_SIZE && kind != GHCDEBUG_BUDGET_GROWTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown kind of budget; upgrade libghcdebug");
    char *glob = NULL;
    uint64_t limit = 0;
    GD_TRY(parse(text, &glob, &limit));
    struct ghcdebug_budget *budget = g_new0(struct ghcdebug_budget, 1);
    budget->kind = kind;
    budget->glob = glob;
    budget->sink = gd_sink_new(weigh, NULL, budget);
    budget->verdict = (struct ghcdebug_verdict){.glob = budget->glob, .limit = (int64_t)limit};
    *out = budget;
    return NULL;
}

struct ghcdebug_sink *ghcdebug_budget_sink(struct ghcdebug_budget *budget)
{
    return budget->sink;
}

const struct ghcdebug_verdict *ghcdebug_budget_verdict(const struct ghcdebug_budget *budget)
{
    return &budget->verdict;
}

const char *ghcdebug_budget_unchecked(const struct ghcdebug_budget *budget)
{
    if (!budget->verdict.samples)
        return "no sample was taken";
    if (gd_sink_shortfall(budget->sink))
        return gd_sink_shortfall(budget->sink);
    if (budget->glob && !budget->verdict.matched)
        return "its name never matched a key; write one as the census shows it, or its end, such "
               "as Main.Rec";
    if (budget->kind == GHCDEBUG_BUDGET_GROWTH && !budget->has_trend)
        return "growth needs two samples of one run of the program";
    return NULL;
}

void ghcdebug_budget_free(struct ghcdebug_budget *budget)
{
    if (!budget)
        return;
    ghcdebug_error_free(ghcdebug_sink_close(budget->sink));
    g_free(budget->glob);
    g_free(budget);
}
