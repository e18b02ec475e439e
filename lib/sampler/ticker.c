#include "sampler/ticker.h"

#include "base/thread.h"

#define MOST_SAVED_PERIODS 16
#define MOST_SHIFT_TICKS 1024
#define MOST_REMEMBERED_THREADS 65536

struct gd_ticker {
    struct gd_subject *subject;
    struct gd_probe *probe;
    GThread *thread;
    GMutex lock; /* Guards `stopping`. While a shift runs, the rest is its thread's. */
    GCond changed;
    bool stopping;
    GRand *random;
    uint64_t period_ns, deadline_ns;
    uint64_t period_start_ns, turn_ns;
    uint64_t skipped;
    GHashTable *spent; /* By thread, how much of its time on a processor has paid for ticks. */
    GArray *ticks;
    struct ghcdebug_error *failure;
    uint64_t failing_since_ns;
};

/* A turn falls anywhere in its period, or it could keep step with the program's own timers. */
static void plan_turn(struct gd_ticker *ticker)
{
    ticker->turn_ns = ticker->period_start_ns +
                      (uint64_t)(g_rand_double(ticker->random) * (double)ticker->period_ns);
}

struct gd_ticker *gd_ticker_new(struct gd_subject *subject, uint64_t period_ns)
{
    struct gd_ticker *ticker = g_new(struct gd_ticker, 1);
    *ticker = (struct gd_ticker){
        .subject = subject,
        .probe = gd_probe_new(subject),
        .random = g_rand_new(),
        .period_ns = period_ns,
        .period_start_ns = gd_monotonic_ns(),
        .spent = g_hash_table_new(NULL, NULL),
    };
    g_mutex_init(&ticker->lock);
    g_cond_init(&ticker->changed);
    plan_turn(ticker);
    return ticker;
}

void gd_ticker_free(struct gd_ticker *ticker)
{
    ghcdebug_error_free(ticker->failure);
    g_hash_table_unref(ticker->spent);
    g_rand_free(ticker->random);
    g_cond_clear(&ticker->changed);
    g_mutex_clear(&ticker->lock);
    gd_probe_free(ticker->probe);
    g_free(ticker);
}

/* A thread that waits for a processor counts as running too. So each tick is paid for with a
 * period of the time that the thread has had on one, where the kernel tells that. */
static bool has_earned_tick(struct gd_ticker *ticker, int64_t id, uint64_t earned)
{
    if (earned == UINT64_MAX)
        return true;
    uint64_t most_saved = MOST_SAVED_PERIODS * ticker->period_ns;
    void *known;
    uint64_t spent = earned > most_saved ? earned - ticker->period_ns / 4 : 0;
    if (g_hash_table_lookup_extended(ticker->spent, GINT_TO_POINTER(id), NULL, &known) &&
        GPOINTER_TO_SIZE(known) <= earned + ticker->period_ns)
        spent = MAX(GPOINTER_TO_SIZE(known), earned - MIN(earned, most_saved));
    bool affordable = earned >= spent + ticker->period_ns / 2;
    if (g_hash_table_size(ticker->spent) >= MOST_REMEMBERED_THREADS)
        g_hash_table_remove_all(ticker->spent);
    g_hash_table_insert(ticker->spent, GINT_TO_POINTER(id),
                        GSIZE_TO_POINTER(spent + (affordable ? ticker->period_ns : 0)));
    return affordable;
}

static void note_outcome(struct gd_ticker *ticker, struct ghcdebug_error *err)
{
    if (!ticker->failure)
        ticker->failing_since_ns = gd_monotonic_ns();
    ghcdebug_error_free(ticker->failure);
    ticker->failure = err;
}

static void sample_running_threads(struct gd_ticker *ticker)
{
    g_autoptr(GArray) threads = gd_subject_busy_threads(ticker->subject);
    for (guint i = 0; i < threads->len; i++) {
        struct gd_busy_thread thread = g_array_index(threads, struct gd_busy_thread, i);
        bool copied = false;
        if (has_earned_tick(ticker, thread.id, thread.cpu_ns))
            note_outcome(ticker, gd_subject_stop(ticker->subject, thread.id, gd_probe_copy,
                                                 ticker->probe, &copied));
        if (copied) {
            struct gd_tick tick = gd_probe_decode(ticker->probe);
            g_array_append_val(ticker->ticks, tick);
        }
    }
}

/* False if the shift ends first. */
static bool await_turn(struct gd_ticker *ticker)
{
    g_mutex_lock(&ticker->lock);
    while (!ticker->stopping &&
           g_cond_wait_until(&ticker->changed, &ticker->lock, (gint64)(ticker->turn_ns / 1000)))
        continue;
    bool due = !ticker->stopping;
    g_mutex_unlock(&ticker->lock);
    return due;
}

static void plan_next_turn(struct gd_ticker *ticker)
{
    ticker->period_start_ns += ticker->period_ns;
    uint64_t now = gd_monotonic_ns();
    uint64_t late = (now - MIN(now, ticker->period_start_ns)) / ticker->period_ns;
    ticker->skipped += late;
    ticker->period_start_ns += late * ticker->period_ns;
    plan_turn(ticker);
}

static void *run_shift(void *context)
{
    struct gd_ticker *ticker = context;
    while (ticker->turn_ns < ticker->deadline_ns && ticker->ticks->len < MOST_SHIFT_TICKS &&
           await_turn(ticker)) {
        sample_running_threads(ticker);
        plan_next_turn(ticker);
    }
    return NULL;
}

static void clear_tick(void *tick)
{
    g_array_unref(((struct gd_tick *)tick)->callers);
}

struct ghcdebug_error *gd_ticker_start(struct gd_ticker *ticker, uint64_t deadline_ns)
{
    ticker->stopping = false;
    ticker->deadline_ns = deadline_ns;
    ticker->ticks = g_array_new(false, false, sizeof(struct gd_tick));
    g_array_set_clear_func(ticker->ticks, clear_tick);
    struct ghcdebug_error *err =
        gd_start_thread("ghcdebug-ticker", run_shift, ticker, &ticker->thread);
    if (err)
        g_clear_pointer(&ticker->ticks, g_array_unref);
    return err;
}

GArray *gd_ticker_stop(struct gd_ticker *ticker)
{
    g_mutex_lock(&ticker->lock);
    ticker->stopping = true;
    g_cond_signal(&ticker->changed);
    g_mutex_unlock(&ticker->lock);
    g_thread_join(ticker->thread);
    return g_steal_pointer(&ticker->ticks);
}

uint64_t gd_ticker_skipped(const struct gd_ticker *ticker)
{
    return ticker->skipped;
}

struct ghcdebug_error *gd_ticker_failure(struct gd_ticker *ticker, uint64_t lasting_ns)
{
    bool lasted = gd_monotonic_ns() - ticker->failing_since_ns >= lasting_ns;
    return lasted ? g_steal_pointer(&ticker->failure) : NULL;
}
