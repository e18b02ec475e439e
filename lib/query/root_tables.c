/* The roots, and those of them that are threads. */
#include "heap/names/thread_text.h"
#include "query/reference.h"
#include "query/table.h"

#include <ghcdebug/describe.h>

enum {
    ADDRESS,
    ROOT_KIND,
    ROOT_NAME
};

enum {
    THREAD_ID = ADDRESS + 1,
    THREAD_LABEL,
    THREAD_STATE,
    THREAD_BLOCKED_ON
};

struct rows {
    struct gd_rows base;
    struct gd_sorted *roots; /* The runtime lists some twice. */
    struct ghcdebug_error *failure;
    uint64_t next;
    struct ghcdebug_root root;
};

static bool add_root(void *context, const struct ghcdebug_root *root)
{
    struct rows *rows = context;
    if (rows->base.table == &gd_root_table || root->kind == GHCDEBUG_ROOT_THREAD)
        rows->failure =
            gd_sorted_add(rows->roots, (struct gd_triple){root->kind, root->address, 0});
    return !rows->failure;
}

static struct ghcdebug_error *start(struct gd_rows *base, int plan, sqlite3_value **arguments)
{
    (void)plan, (void)arguments;
    struct rows *rows = (struct rows *)base;
    rows->roots = gd_side_sorted(base->side);
    GD_TRY(ghcdebug_heap_roots(base->side->heap, add_root, rows));
    GD_TRY(g_steal_pointer(&rows->failure));
    return gd_sorted_finish(rows->roots);
}

static struct ghcdebug_error *next(struct gd_rows *base)
{
    struct rows *rows = (struct rows *)base;
    for (base->found = false; !base->found && rows->next < gd_sorted_count(rows->roots);) {
        struct gd_triple root;
        GD_TRY(gd_sorted_get(rows->roots, rows->next++, &root));
        base->found = root.key != rows->root.kind || root.first != rows->root.address;
        rows->root = (struct ghcdebug_root){root.first, (enum ghcdebug_root_kind)root.key};
    }
    return NULL;
}

static void clear(struct gd_rows *base)
{
    gd_sorted_free(((struct rows *)base)->roots);
    ghcdebug_error_free(((struct rows *)base)->failure);
}

static struct ghcdebug_error *give_value(struct gd_side *side, uint64_t pointer,
                                         sqlite3_context *result)
{
    struct gd_reference value;
    GD_TRY(gd_reference_to(side, (struct gd_item){.pointer = pointer}, &value));
    gd_result_reference(result, &value);
    return NULL;
}

static struct ghcdebug_error *root_column(struct gd_rows *base, int column, sqlite3_context *result)
{
    static const char *const kinds[GHCDEBUG_ROOT_OTHER + 1] = {
        [GHCDEBUG_ROOT_THREAD] = "thread", [GHCDEBUG_ROOT_STABLE_POINTER] = "stable-pointer",
        [GHCDEBUG_ROOT_WEAK] = "weak",     [GHCDEBUG_ROOT_CAF] = "caf",
        [GHCDEBUG_ROOT_SAVED] = "saved",   [GHCDEBUG_ROOT_OTHER] = "other",
    };
    const struct ghcdebug_root *root = &((struct rows *)base)->root;
    char *name;
    if (column == ADDRESS)
        return give_value(base->side, root->address, result);
    if (column == ROOT_KIND) {
        gd_result_name(result, kinds[MIN(root->kind, GHCDEBUG_ROOT_OTHER)]);
        return NULL;
    }
    GD_TRY(ghcdebug_describe_root(base->side->reader, root, &name));
    sqlite3_result_text(result, name, -1, g_free);
    return NULL;
}

static struct ghcdebug_error *thread_column(struct gd_rows *base, int column,
                                            sqlite3_context *result)
{
    uint64_t address = ((struct rows *)base)->root.address;
    struct gd_thread thread;
    char *label;
    GD_TRY(gd_decode_thread(gd_reader_access(base->side->reader), address, &thread));
    switch (column) {
    case THREAD_ID:
        sqlite3_result_int64(result, (int64_t)thread.id);
        return NULL;
    case THREAD_LABEL:
        GD_TRY(gd_thread_label(base->side->reader, &thread, &label));
        sqlite3_result_text(result, label, -1, g_free);
        return NULL;
    case THREAD_STATE:
        gd_result_name(result, gd_thread_state(&thread));
        return NULL;
    default:
        return give_value(base->side, column == ADDRESS ? address : thread.blocked_on, result);
    }
}

const struct gd_table gd_root_table = {
    .name = "root",
    .columns = "address ADDRESS INTEGER, kind TEXT, name TEXT",
    .cursor_size = sizeof(struct rows),
    .start = start,
    .next = next,
    .column = root_column,
    .clear = clear,
};

const struct gd_table gd_thread_table = {
    .name = "thread",
    .columns = "address ADDRESS INTEGER, id INTEGER, label TEXT, state TEXT, "
               "blocked_on ADDRESS INTEGER",
    .cursor_size = sizeof(struct rows),
    .start = start,
    .next = next,
    .column = thread_column,
    .clear = clear,
};
