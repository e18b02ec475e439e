#include "snapshot/write/conditions.h"

#include "base/env.h"

#include <ghcdebug/text.h>
#include <glib.h>

#define MS UINT64_C(1000000)
/* The runtime counts a major collection a little before it has added up what survived. */
#define FRESH_READINGS 3
/* A peak is looked at again once it may be this much higher, and a look is given up for this. */
#define PEAK_STEP 1.04
#define OVERTAKING_STEP 1.08
/* In a series, a size that was met counts again this much higher, or after falling as far below. */
#define REPEAT_STEP 1.1
#define LEAST_PEAK_STEP (256 * GD_KIB)
#define LEAST_GROWTH GD_MIB
#define LEAST_PATIENCE (50 * MS)
#define MOST_PATIENCE (60000 * MS)
/* Between looks the program runs for this many times as long as it was stopped. */
#define RUN_PER_PAUSE 4
/* Of the size at which +RTS -M ends a program: with garbage, and without. */
#define NEAR_OVERFLOW_USED 0.8
#define NEAR_OVERFLOW_LIVE 0.6

static struct ghcdebug_error *parse_amount(const char *text, double most_share,
                                           struct gd_amount *out)
{
    if (out->text)
        return gd_error(GHCDEBUG_ERR_USAGE, "`when` has both '%s' and '%s'; give one", out->text,
                        text);
    const char *value = strchr(text, '=') + 1;
    value += strspn(value, " ");
    char *end;
    double share = g_ascii_strtod(value, &end) / 100;
    out->text = text;
    if (strcmp(end + strspn(end, " "), "%") == 0 && share > 0 && share <= most_share)
        out->share = share;
    else if (!gd_succeeded(ghcdebug_parse_size(value, &out->bytes)) || !out->bytes)
        return gd_error(GHCDEBUG_ERR_USAGE, "`when` '%s' needs a size such as 2G%s", text,
                        most_share > 0 ? ", or a share such as 80%" : "");
    return NULL;
}

struct ghcdebug_error *gd_conditions_parse(struct gd_conditions *conditions,
                                           const char *const *when)
{
    *conditions = (struct gd_conditions){0};
    for (const char *const *text = when; *text; text++) {
        g_autofree char *word = g_strstrip(g_ascii_strdown(*text, (gssize)strcspn(*text, "=")));
        bool has_value = strchr(*text, '=') != NULL;
        if (has_value && strcmp(word, "live") == 0)
            GD_TRY(parse_amount(*text, 0, &conditions->live));
        else if (has_value && strcmp(word, "rss") == 0)
            GD_TRY(parse_amount(*text, 1, &conditions->rss));
        else if (has_value && strcmp(word, "growth") == 0)
            GD_TRY(parse_amount(*text, 1000, &conditions->growth));
        else if (!has_value && strcmp(word, "peak") == 0)
            conditions->peak = true;
        else if (has_value || strcmp(word, "overflow") != 0)
            return gd_error(GHCDEBUG_ERR_USAGE,
                            "`when` takes live=SIZE, rss=SIZE, rss=N%%, growth=SIZE, growth=N%% or "
                            "overflow, not '%s'",
                            *text);
    }
    if (conditions->peak &&
        (conditions->live.text || conditions->rss.text || conditions->growth.text))
        return gd_error(GHCDEBUG_ERR_USAGE,
                        "the peak is one heap, so it takes no other `when`; run a second watch");
    return NULL;
}

/* A corrupt counter must not overflow the conversion. */
static uint64_t times(uint64_t size, double factor)
{
    return (uint64_t)MIN((double)size * factor, 0x1p62);
}

static uint64_t used_by(const struct gd_reading *reading)
{
    return reading->small + reading->large;
}

/* What the runtime holds against +RTS -M: an array of 5 kB costs two whole blocks. */
static uint64_t charged_for(const struct gd_reading *reading)
{
    return reading->small + MAX(reading->large, reading->large_room);
}

/* As resizeGenerations in the runtime: it keeps room for the nursery, and for two copies of each
 * old generation. The oldest needs one if it compacts, as it does once ordinary closures take 30%.
 */
static uint64_t overflow_size(const struct gd_reading *reading)
{
    uint64_t room = reading->max_heap - MIN(reading->nursery, reading->max_heap);
    uint64_t copies = 2 * (CLAMP(reading->generations, 2, UINT32_MAX) - 1);
    bool compacts = reading->small > times(reading->max_heap, 0.3);
    return room / (copies - compacts);
}

/* With less alive, the heap is only full of garbage. But a count of live bytes cannot clear the
 * large blocks, since one small pinned array keeps a whole block. */
static uint64_t least_fatal_live(const struct gd_reading *reading)
{
    uint64_t least = times(overflow_size(reading), NEAR_OVERFLOW_LIVE);
    return least - MIN(least, charged_for(reading) - reading->small);
}

bool gd_may_overflow(const struct gd_reading *reading)
{
    return reading->max_heap && charged_for(reading) > overflow_size(reading) / 4;
}

bool gd_near_overflow(const struct gd_reading *reading)
{
    return reading->max_heap &&
           charged_for(reading) >= times(overflow_size(reading), NEAR_OVERFLOW_USED);
}

/* The size that meets an amount, when `met` last did. */
static uint64_t goal_of(const struct gd_amount *amount, uint64_t whole, uint64_t met)
{
    if (!amount->text)
        return GD_NEVER_ENOUGH;
    return MAX(amount->bytes + times(whole, amount->share), times(met, REPEAT_STEP));
}

static uint64_t growth_goal(const struct gd_conditions *conditions)
{
    uint64_t step = goal_of(&conditions->growth, conditions->baseline, 0);
    return conditions->growth.text ? conditions->baseline + MAX(step, LEAST_GROWTH) : step;
}

static bool meets_rss(const struct gd_conditions *conditions, const struct gd_reading *reading)
{
    return reading->rss >= goal_of(&conditions->rss, reading->limit, conditions->rss_met);
}

/* A major collection begins by emptying the old generation's counters. */
static bool major_has_begun(const struct gd_conditions *conditions,
                            const struct gd_reading *reading)
{
    return reading->majors == conditions->reading.majors &&
           reading->small < conditions->reading.small / 2;
}

/* What was live, and all that has survived a collection since. */
static uint64_t most_live(const struct gd_conditions *conditions, const struct gd_reading *reading)
{
    return conditions->known_live + used_by(reading) -
           MIN(used_by(reading), conditions->known_used);
}

static void take_in(struct gd_conditions *conditions, const struct gd_reading *reading)
{
    uint64_t used = used_by(reading);
    conditions->fresh -= conditions->fresh > 0;
    if (reading->majors != conditions->reading.majors)
        conditions->fresh = FRESH_READINGS;
    conditions->reading = *reading;
    if (conditions->fresh)
        conditions->known_live = conditions->known_used = used;
    if (conditions->fresh == 1 && times(used, REPEAT_STEP) < conditions->live.bytes)
        conditions->live_met = 0;
    if (times(reading->rss, REPEAT_STEP) < goal_of(&conditions->rss, reading->limit, 0))
        conditions->rss_met = 0;
}

bool gd_conditions_read(struct gd_conditions *conditions, const struct gd_reading *latest,
                        uint64_t now_ns, struct gd_look *out)
{
    bool in_major = major_has_begun(conditions, latest);
    struct gd_reading before = conditions->reading;
    const struct gd_reading *reading = in_major ? &before : latest;
    take_in(conditions, latest);
    uint64_t best = conditions->best;
    uint64_t goal =
        MIN(goal_of(&conditions->live, 0, conditions->live_met), growth_goal(conditions));
    bool near = gd_near_overflow(reading);
    *out = (struct gd_look){*reading, goal, .in_major = in_major};
    if (meets_rss(conditions, reading) || (conditions->growth.text && !conditions->baseline)) {
        bool saves = meets_rss(conditions, reading) || conditions->saves_baseline;
        out->least = saves ? 0 : goal_of(&conditions->live, 0, 0);
        return true;
    }
    if (conditions->peak || near) {
        uint64_t floor = conditions->peak || conditions->fresh ? 0 : least_fatal_live(reading);
        out->least = MIN(goal, MAX(best + 1, floor));
        goal = MIN(goal, best ? MAX(times(best, PEAK_STEP), best + LEAST_PEAK_STEP) : 0);
    }
    uint64_t record = in_major ? conditions->record_before_major : conditions->record_used;
    out->is_urgent =
        (in_major || conditions->fresh || near) && used_by(reading) > times(record, PEAK_STEP);
    return most_live(conditions, reading) >= goal &&
           (out->is_urgent || now_ns >= conditions->due_ns);
}

/* What a major collection leaves is what the runtime reports as residency. A look at that gives way
 * only to one that is known to be larger, and any other also to the chance of one. The collection
 * that finds an overflow is followed by the exception, which drops the heap: near that, none does.
 */
bool gd_conditions_overtake(struct gd_conditions *conditions, struct gd_look *look,
                            const struct gd_reading *reading)
{
    struct gd_reading before = conditions->reading;
    bool in_major = major_has_begun(conditions, reading);
    take_in(conditions, reading);
    bool is_later = reading->majors > look->reading.majors + look->in_major;
    if (look->in_major && conditions->fresh && !is_later) {
        look->reading.small = reading->small;
        look->reading.large = reading->large;
        look->reading.large_room = reading->large_room;
    }
    if (gd_near_overflow(&before) || gd_near_overflow(reading) || gd_near_overflow(&look->reading))
        return false;
    uint64_t larger = times(used_by(&look->reading), OVERTAKING_STEP);
    if (in_major && !look->is_urgent && used_by(&before) > larger) {
        /* The next reading is to find the collection too. */
        conditions->reading = before;
        return true;
    }
    return is_later && conditions->fresh && used_by(reading) > larger;
}

const char *gd_conditions_found(struct gd_conditions *conditions, const struct gd_look *look,
                                uint64_t live)
{
    const char *met = NULL;
    if (conditions->baseline && live >= growth_goal(conditions))
        met = conditions->growth.text;
    if (met || !conditions->baseline)
        conditions->baseline = MAX(live, 1);
    if (live >= goal_of(&conditions->live, 0, conditions->live_met)) {
        met = conditions->live.text;
        conditions->live_met = live;
    }
    if (meets_rss(conditions, &look->reading)) {
        met = conditions->rss.text;
        conditions->rss_met = look->reading.rss;
    }
    if (live >= look->least)
        conditions->best = MAX(conditions->best, live);
    if (look->is_urgent)
        *(look->in_major ? &conditions->record_before_major : &conditions->record_used) =
            used_by(&look->reading);
    conditions->fresh = 0;
    conditions->known_live = live;
    conditions->known_used = used_by(&look->reading);
    return met;
}

void gd_conditions_rest(struct gd_conditions *conditions, bool in_vain, uint64_t pause_ns,
                        uint64_t now_ns)
{
    conditions->patience_ns =
        in_vain ? CLAMP(2 * conditions->patience_ns, LEAST_PATIENCE, MOST_PATIENCE) : 0;
    conditions->due_ns = now_ns + MAX(conditions->patience_ns, RUN_PER_PAUSE * pause_ns);
}
