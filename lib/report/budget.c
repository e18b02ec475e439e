#include "base/error.h"
#include "report/sink.h"

#include <ghcdebug/budget.h>
#include <ghcdebug/text.h>
#include <glib.h>

struct ghcdebug_budget {
    enum ghcdebug_budget_kind kind;
    char *glob;
    int64_t first;
    struct ghcdebug_sink *sink;
    struct ghcdebug_verdict verdict;
};

static int64_t matching_size(struct ghcdebug_budget *budget, const struct ghcdebug_census *census)
{
    int64_t size = 0;
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(census, i)); i++) {
        g_autofree char *key = g_utf8_make_valid(entry->key, -1);
        if (!budget->glob || g_pattern_match_simple(budget->glob, key)) {
            size += entry->stats.size;
            budget->verdict.matched = true;
        }
    }
    return size;
}

static struct ghcdebug_error *weigh(void *context, const struct ghcdebug_sample *sample)
{
    struct ghcdebug_budget *budget = context;
    struct ghcdebug_verdict *verdict = &budget->verdict;
    int64_t size = matching_size(budget, sample->census);
    bool growth = budget->kind == GHCDEBUG_BUDGET_GROWTH;
    if (verdict->samples++ == 0)
        budget->first = size;
    if (growth || size > verdict->used) {
        verdict->used = growth ? size - budget->first : size;
        verdict->time = sample->time;
        verdict->exceeded = verdict->used > verdict->limit;
    }
    return NULL;
}

struct ghcdebug_error *ghcdebug_budget_new(enum ghcdebug_budget_kind kind, const char *text,
                                           struct ghcdebug_budget **out)
{
    if (kind != GHCDEBUG_BUDGET_SIZE && kind != GHCDEBUG_BUDGET_GROWTH)
        return gd_error(GHCDEBUG_ERR_USAGE, "unknown kind of budget; upgrade libghcdebug");
    /* The last, since a constructor may be an operator such as :=. */
    const char *equals = strrchr(text, '=');
    if (equals == text)
        return gd_error(GHCDEBUG_ERR_USAGE, "'%s' has no glob before the =", text);
    uint64_t limit;
    GD_TRY(ghcdebug_parse_size(equals ? equals + 1 : text, &limit));
    struct ghcdebug_budget *budget = g_new0(struct ghcdebug_budget, 1);
    budget->kind = kind;
    budget->glob = equals ? g_utf8_make_valid(text, equals - text) : NULL;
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

void ghcdebug_budget_free(struct ghcdebug_budget *budget)
{
    if (!budget)
        return;
    ghcdebug_error_free(ghcdebug_sink_close(budget->sink));
    g_free(budget->glob);
    g_free(budget);
}
