/* Asking the worker for things, and taking in its answers. */
#include "browser.h"

/* Up to here, retained sizes take about a second, and are worked out unasked. */
#define FEW_CLOSURES 2000000

void browser_list(struct browser *browser, struct node *node, struct query query)
{
    worker_ask(&browser->worker, (struct job){.task = TASK_LIST, .node = node, .query = query});
}

void browser_open(struct browser *browser, struct node *node)
{
    if (node->children)
        node->is_open = true;
    else if (node->query.listing != LIST_NOTHING)
        browser_list(browser, node, node->query);
    view_refresh(browser->view);
}

void browser_switch(struct browser *browser, int view)
{
    browser->view = &browser->views[(view + VIEW_COUNT) % VIEW_COUNT];
    browser_open(browser, browser->view->top);
}

static void take_list(struct job *job)
{
    struct node *node = job->node, *parent = job->query.skip ? node->parent : node;
    if (!job->query.skip) {
        g_clear_pointer(&node->children, g_ptr_array_unref);
        node->children = g_ptr_array_new();
        node->query = job->query;
        node->is_open = true;
    } else if (!g_ptr_array_remove(parent->children, node)) {
        return; /* The list that it would go on has been replaced. */
    }
    for (guint i = 0; i < job->result->children->len; i++) {
        struct node *child = job->result->children->pdata[i];
        child->parent = parent;
        g_ptr_array_add(parent->children, child);
    }
}

static void take_details(struct job *job, bool sized)
{
    struct node *node = job->node;
    g_free(node->details);
    node->details = g_steal_pointer(&job->result->details);
    node->detailed_with_sizes = sized;
    if (!node->is_group && node->retained == UNKNOWN)
        node->retained = job->result->retained;
}

static void take_subject(struct browser *browser, const struct subject *subject)
{
    browser->sized = subject->sized;
    if (!subject->census || browser->total.count)
        return;
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(subject->census);
    browser->total = summary->total;
    browser->incomplete = !summary->complete;
    if (summary->total.count && summary->total.count <= FEW_CLOSURES)
        worker_ask(&browser->worker, (struct job){.task = TASK_SIZES});
}

static void take_result(struct browser *browser, struct job *job)
{
    take_subject(browser, &browser->worker.subject);
    if (job->error)
        browser_say(browser, "%s", ghcdebug_error_message(job->error));
    else if (job->task == TASK_DETAIL)
        take_details(job, browser->sized);
    else if (job->path)
        browser_say(browser, "wrote %s", job->path);
    else if (job->task == TASK_LIST)
        take_list(job);
    for (size_t i = 0; i < VIEW_COUNT && job->task == TASK_LIST; i++)
        view_refresh(&browser->views[i]);
}

static bool lacks_details(const struct browser *browser, const struct node *node)
{
    return node && node->address && (!node->details || node->detailed_with_sizes != browser->sized);
}

/* The chosen row, or else one on the screen that was listed before there were retained sizes. */
static struct node *next_to_detail(const struct browser *browser)
{
    const struct view *view = browser->view;
    if (lacks_details(browser, view->chosen))
        return view->chosen;
    int end = MIN((int)view->rows->len, view->first_shown + draw_list_height());
    for (int i = view->first_shown; i < end && browser->sized; i++) {
        struct node *node = g_array_index(view->rows, struct row, i).node;
        if (node->retained == UNKNOWN && !node->is_group && lacks_details(browser, node))
            return node;
    }
    return NULL;
}

void browser_catch_up(struct browser *browser)
{
    struct worker *worker = &browser->worker;
    struct job *job = worker_collect(worker);
    if (job) {
        take_result(browser, job);
        job_free(job);
    }
    g_mutex_lock(&worker->lock);
    g_autofree char *notice = g_steal_pointer(&worker->notice);
    g_mutex_unlock(&worker->lock);
    if (notice)
        browser_say(browser, "%s", notice);

    struct node *node = worker->running || worker->waiting.length ? NULL : next_to_detail(browser);
    if (node)
        worker_ask(worker,
                   (struct job){.task = TASK_DETAIL, .node = node, .query.address = node->address});
    worker_go_on(worker);
}

char *browser_details(const struct browser *browser)
{
    const struct node *node = browser->view->chosen;
    if (!node)
        return g_strdup("");
    if (!node->details)
        return ghcdebug_escape(node->label, GHCDEBUG_SYNTAX_TERMINAL);
    if (!node->is_group)
        return g_strdup(node->details);
    return g_strdup_printf("one of %s: %s", ghcdebug_format_count(node->count).text, node->details);
}
