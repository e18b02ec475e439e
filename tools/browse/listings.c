/* The lists of keys, roots and closures. */
#include "node.h"

#include <ghcdebug/members.h>
#include <ghcdebug/show.h>

#define PAGE_ROWS 200

/* One page of a list that a callback is given from its start. */
struct page {
    struct subject *subject;
    const struct query *query;
    struct node *into;
    uint64_t seen;
    GHashTable *addresses; /* Of the roots so far, which may be listed twice. */
};

static bool is_full(const struct page *page)
{
    return page->seen > page->query->skip + PAGE_ROWS;
}

/* Counts an item, and tells whether it is on the page. The one after the last adds a row for more.
 */
static bool is_on_page(struct page *page)
{
    page->seen++;
    if (is_full(page)) {
        struct node *more = node_add(page->subject, page->into, "(more)");
        more->query = *page->query;
        more->query.skip += PAGE_ROWS;
    }
    return page->seen > page->query->skip && !is_full(page);
}

static struct ghcdebug_error *list_census(struct subject *subject, const struct query *query,
                                          struct node *into)
{
    (void)query;
    if (!subject->census)
        CLI_TRY(ghcdebug_heap_census(subject->heap, NULL, &subject->census));
    const struct ghcdebug_summary *summary = ghcdebug_census_summary(subject->census);
    if (!summary->complete)
        node_add(subject, into, "INCOMPLETE: %s", summary->problem);
    const struct ghcdebug_entry *entry;
    for (size_t i = 0; (entry = ghcdebug_census_entry(subject->census, i)); i++) {
        struct node *node = node_add(subject, into, "%s", entry->key);
        node->key = g_strdup(entry->key);
        node->count = entry->stats.count;
        node->size = entry->stats.size;
        node->query = (struct query){.listing = LIST_EXAMPLES, .text = node->key};
        GString *details = g_string_new(NULL);
        add_detail(details, "%s", entry->key);
        add_detail(details, "%.1f%% of the live heap; the largest has %s",
                   100.0 * (double)entry->stats.size / (double)summary->total.size,
                   ghcdebug_format_size(entry->stats.max).text);
        add_detail(details, "Enter lists the largest, and r the paths that hold them all.");
        node->details = g_string_free(details, FALSE);
    }
    return NULL;
}

static bool add_root(void *context, const struct ghcdebug_root *root)
{
    struct page *page = context;
    bool is_saved = root->kind == GHCDEBUG_ROOT_SAVED;
    if (is_saved != (page->query->listing == LIST_SAVED) ||
        (!is_saved && !g_hash_table_add(page->addresses, GSIZE_TO_POINTER(root->address))))
        return true;
    if (is_on_page(page)) {
        g_autofree char *number = g_strdup_printf("%" G_GUINT64_FORMAT ": ", page->seen - 1);
        const char *prefix = is_saved                                     ? number
                             : root->kind == GHCDEBUG_ROOT_STABLE_POINTER ? "stable pointer to "
                                                                          : "";
        node_add_closure(page->subject, page->into, prefix, root->address);
    }
    return !is_full(page);
}

static gint by_retained(gconstpointer left, gconstpointer right)
{
    const struct node *a = *(struct node *const *)left, *b = *(struct node *const *)right;
    return (a->retained < b->retained) - (a->retained > b->retained);
}

static struct ghcdebug_error *list_roots(struct subject *subject, const struct query *query,
                                         struct node *into)
{
    if (query->listing == LIST_SAVED &&
        ghcdebug_heap_facts(subject->heap)->lacks & GHCDEBUG_LACKS_SAVED) {
        node_add(subject, into, "(this target does not tell what saveClosures was given)");
        return NULL;
    }
    g_autoptr(GHashTable) addresses = g_hash_table_new(NULL, NULL);
    struct page page = {subject, query, into, 0, addresses};
    CLI_TRY(ghcdebug_heap_roots(subject->heap, add_root, &page));
    if (query->listing == LIST_ROOTS && into->children)
        g_ptr_array_sort(into->children, by_retained);
    return NULL;
}

static struct ghcdebug_error *list_examples(struct subject *subject, const struct query *query,
                                            struct node *into)
{
    size_t count, capacity = query->skip + PAGE_ROWS + 1;
    g_autofree uint64_t *addresses = g_new(uint64_t, capacity);
    CLI_TRY(ghcdebug_heap_examples(subject->heap, query->text, addresses, capacity, &count));
    struct page page = {subject, query, into, 0, NULL};
    for (size_t i = 0; i < count; i++) {
        struct ghcdebug_closure closure;
        CLI_TRY(ghcdebug_read_closure(ghcdebug_heap_reader(subject->heap), addresses[i], &closure));
        /* As a pattern, the key of a constructor such as :*: matches others too. */
        if (is_on_page(&page) && (query->listing == LIST_MATCHES ||
                                  strcmp(ghcdebug_closure_key(&closure), query->text) == 0))
            node_add_closure(subject, into, "", addresses[i]);
    }
    return NULL;
}

static struct ghcdebug_error *list_matches(struct subject *subject, const struct query *query,
                                           struct node *into)
{
    guint64 address;
    if (g_str_has_prefix(query->text, "0x") &&
        g_ascii_string_to_unsigned(query->text + 2, 16, 0, UINT64_MAX, &address, NULL)) {
        node_add_closure(subject, into, "", address);
        return NULL;
    }
    if (strpbrk(query->text, "*?"))
        return list_examples(subject, query, into);
    into->key = g_strdup_printf("*%s*", query->text);
    return list_examples(subject, &(struct query){LIST_MATCHES, 0, into->key, query->skip}, into);
}

static struct ghcdebug_error *list_members(struct subject *subject, const struct query *query,
                                           struct node *into)
{
    struct ghcdebug_members_opts opts = {
        .size = sizeof opts,
        .flags = query->listing == LIST_FIELDS ? GHCDEBUG_MEMBERS_RAW : 0,
        .skip = query->skip,
        .limit = PAGE_ROWS + 1,
    };
    g_autoptr(ghcdebug_members) members = NULL;
    CLI_TRY(ghcdebug_read_members(ghcdebug_heap_reader(subject->heap), query->address, &opts,
                                  &members));
    struct page page = {subject, query, into, query->skip, NULL};
    const struct ghcdebug_member *member;
    for (size_t i = 0; (member = ghcdebug_members_entry(members, i)) && is_on_page(&page); i++) {
        g_autofree char *prefix = g_strconcat(member->name, ": ", NULL);
        if (member->number)
            node_add(subject, into, "%s%s", prefix, member->number);
        else
            node_add_closure(subject, into, prefix, member->address);
    }
    return NULL;
}

static bool add_retainer(void *context, uint64_t address)
{
    struct page *page = context;
    if (is_on_page(page)) {
        struct node *node = node_add_closure(page->subject, page->into, "held by ", address);
        node->query.listing = node->address ? LIST_RETAINERS : LIST_NOTHING;
    }
    return !is_full(page);
}

static struct ghcdebug_error *list_retainers(struct subject *subject, const struct query *query,
                                             struct node *into)
{
    CLI_TRY(subject_graph(subject));
    CLI_TRY(ghcdebug_graph_referrers(subject->graph, query->address, add_retainer,
                                     &(struct page){subject, query, into, 0, NULL}));
    if (!into->children)
        node_add(subject, into, "(no closure points to it; p shows what keeps it alive)");
    return NULL;
}

struct ghcdebug_error *list(struct subject *subject, const struct query *query, struct node *into)
{
    static list_fn *const listings[] = {
        [LIST_CENSUS] = list_census,       [LIST_ROOTS] = list_roots,
        [LIST_SAVED] = list_roots,         [LIST_FINDINGS] = list_findings,
        [LIST_MATCHES] = list_matches,     [LIST_EXAMPLES] = list_examples,
        [LIST_KEY_PATHS] = list_key_paths, [LIST_DOMINATED] = list_dominated,
        [LIST_MEMBERS] = list_members,     [LIST_FIELDS] = list_members,
        [LIST_RETAINERS] = list_retainers, [LIST_PATH] = list_path,
    };
    CLI_TRY(listings[query->listing](subject, query, into));
    if (!into->children)
        node_add(subject, into, "(none)");
    return NULL;
}
