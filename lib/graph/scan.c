/* Reads each live closure once, for its class and its edges. Workers read a window each, and find
 * the nodes that its plain closures point to. Then they add them to the graph, by rising address.
 */
#include "graph/job.h"

#include "base/cursor.h"
#include "base/memory.h"
#include "heap/reader.h"

#define WINDOW_WORDS (GD_MEGABLOCK / GD_WORD)
#define BLOCK_WORDS (GD_BLOCK / GD_WORD)

struct sighting {
    const struct ghcdebug_info *info; /* NULL if it is left to the decoder. */
    uint32_t size, targets;
};

struct worker {
    struct gd_finder finder;
    uint32_t words[WINDOW_WORDS];
    struct sighting sightings[WINDOW_WORDS];
    uint32_t targets[WINDOW_WORDS];
};

struct scan {
    struct ghcdebug_graph *graph;
    struct gd_column *elements; /* A bit by node: it is an element of a list or map. */
    struct worker *workers[GHCDEBUG_MAX_WORKERS];
};

/* A closure that is left to the decoder. */
struct decoding {
    struct scan *scan;
    struct gd_finder *finder;
    const struct gd_class *class;
    uint32_t pointer;
    bool tied;
};

/* Most closures have an outline that their info table fixes, or are small arrays. The size of any
 * other is 0. */
static inline struct gd_outline outline_of(const struct ghcdebug_reader *reader,
                                           const struct gd_known_info *known, uint64_t address)
{
    enum ghcdebug_type type = known->info->public.type;
    bool has_bytes = type == GHCDEBUG_ARR_WORDS;
    if (!has_bytes && (type < GHCDEBUG_SMALL_MUT_ARR_PTRS_CLEAN ||
                       type > GHCDEBUG_SMALL_MUT_ARR_PTRS_FROZEN_CLEAN))
        return known->outline;
    uint32_t first = reader->access.layout->header_size + GD_WORD;
    const uint8_t *bytes = gd_reader_peek(reader, address, first);
    uint64_t length = bytes ? gd_load64(bytes + first - GD_WORD) : UINT64_MAX;
    if (length > GD_BLOCK)
        return (struct gd_outline){0};
    uint32_t words = (uint32_t)(has_bytes ? (length + GD_WORD - 1) / GD_WORD : length);
    return (struct gd_outline){first + words * (uint32_t)GD_WORD, first, has_bytes ? 0 : words};
}

/* The targets are those of the decoder, in the same order. */
static inline struct sighting sight(struct worker *worker, uint64_t address, uint32_t *targets)
{
    struct ghcdebug_reader *reader = worker->finder.reader;
    const uint8_t *bytes = gd_reader_peek(reader, address, GD_WORD);
    if (!bytes)
        return (struct sighting){0};
    const struct gd_info *info;
    if (G_UNLIKELY(!gd_reader_known_info(reader, gd_load64(bytes))))
        ghcdebug_error_free(reader->access.info(&reader->access, gd_load64(bytes), &info));
    const struct gd_known_info *known = gd_reader_known_info(reader, gd_load64(bytes));
    struct gd_outline outline = known ? outline_of(reader, known, address) : (struct gd_outline){0};
    if (!outline.size || outline.size > GD_BLOCK ||
        !gd_reader_peek(reader, address, outline.size) ||
        outline.pointers >= worker->targets + WINDOW_WORDS - targets)
        return (struct sighting){0};
    struct sighting sighting = {&known->info->public, outline.size, outline.pointers};
    for (uint32_t i = 0; i < outline.pointers; i++)
        targets[i] = gd_finder_node(
            &worker->finder, gd_untag(gd_load64(bytes + outline.first_pointer + i * GD_WORD)));
    if (sighting.info->srt)
        targets[sighting.targets++] = gd_finder_node(&worker->finder, sighting.info->srt);
    return sighting;
}

static struct ghcdebug_error *read_window(void *context, unsigned number, uint32_t window)
{
    struct scan *scan = context;
    struct worker *worker = scan->workers[number];
    uint32_t count = gd_index_words(scan->graph->index, window, worker->words);
    uint64_t base = gd_heap_window_address(scan->graph->heap, window);
    uint64_t wanted[GD_BLOCKS_PER_MEGABLOCK / 64 + 1] = {0};
    for (uint32_t i = 0, next = 0; i < count; i++) {
        if (worker->words[i] < next)
            continue;
        uint32_t block = worker->words[i] / BLOCK_WORDS;
        gd_set_bit(wanted, block);
        gd_set_bit(wanted, block + 1);
        next = (block + 1) * BLOCK_WORDS;
    }
    const struct gd_pane *pane;
    GD_TRY(gd_unless_local(
        gd_reader_load_blocks(worker->finder.reader, window, wanted, false, &pane)));
    uint32_t *targets = worker->targets;
    for (uint32_t i = 0; i < count; targets += worker->sightings[i++].targets)
        worker->sightings[i] = sight(worker, base + worker->words[i] * GD_WORD, targets);
    return NULL;
}

static inline void add_target(struct scan *scan, const struct gd_class *class, uint32_t pointer,
                              uint32_t target)
{
    if (target || class->is_positional)
        gd_push(scan->graph->edges, target);
    if (class->is_data && (pointer < class->pointers || !class->is_positional))
        gd_set_flags(scan->graph, target, GD_FLAG_IN_DATA);
    if (pointer < class->element_fields)
        gd_column_set_bit(scan->elements, target);
}

static inline const struct gd_class *set_class(struct ghcdebug_graph *graph, uint32_t node,
                                               uint32_t number)
{
    const struct gd_class *class = gd_class(graph, number);
    struct ghcdebug_stats *total = &graph->summary.total;
    gd_set_small(graph->class_of, node, number);
    total->count += class->weight != 0;
    total->size += (int64_t) class->weight;
    total->max = MAX(total->max, (int64_t) class->weight);
    return class;
}

static bool add_edge(void *context, const struct ghcdebug_edge *edge)
{
    struct decoding *decoding = context;
    bool is_weak =
        edge->kind == GHCDEBUG_EDGE_WEAK_VALUE || edge->kind == GHCDEBUG_EDGE_WEAK_FINALIZER;
    if (edge->kind != GHCDEBUG_EDGE_WEAK_KEY && !(is_weak && decoding->tied))
        add_target(decoding->scan, decoding->class, decoding->pointer++,
                   gd_finder_node(decoding->finder, edge->target));
    return true;
}

static struct ghcdebug_error *decode(struct scan *scan, struct gd_finder *finder, uint32_t node)
{
    struct ghcdebug_graph *graph = scan->graph;
    struct ghcdebug_closure closure;
    GD_TRY(gd_check_cancel(graph->env));
    GD_TRY(ghcdebug_read_closure(finder->reader, gd_index_address(graph->index, node), &closure));
    struct decoding decoding = {scan, finder, .tied = gd_flags(graph, node) & GD_FLAG_TIED};
    decoding.class = set_class(graph, node, gd_classes_intern(&graph->classes, &closure));
    return ghcdebug_closure_edges(finder->reader, &closure, add_edge, &decoding);
}

static void add_tie_edges(struct ghcdebug_graph *graph, uint32_t node, uint32_t link)
{
    if (!gd_class_of(graph, node)->is_positional)
        gd_push(graph->edges, GD_NO_NODE);
    while (link) {
        uint64_t tie = (uint64_t)(link - 1) * GD_TIE_WORDS;
        link = gd_get(graph->ties, tie + GD_TIE_LINK);
        gd_set(graph->ties, tie + GD_TIE_LINK, (uint32_t)graph->edges->length);
        for (int field = 0; field < GD_TIE_EDGES; field++)
            gd_push(graph->edges, gd_get(graph->ties, tie + field));
    }
}

/* Once the node's own edges are in, from `first` on. */
static inline void end_node(struct ghcdebug_graph *graph, uint32_t node, uint64_t first)
{
    struct gd_column *edges = graph->edges;
    uint32_t ties = gd_get(graph->first_edge, node);
    gd_set(graph->first_edge, node, (uint32_t)first);
    if (ties)
        add_tie_edges(graph, node, ties);
    while (!ties && edges->length > first && !gd_get(edges, edges->length - 1))
        edges->length--;
    if (edges->length > first)
        g_array_index(graph->classes.all, struct gd_class, gd_get_small(graph->class_of, node))
            .has_edges = true;
}

static struct ghcdebug_error *add_window(void *context, unsigned number, uint32_t window)
{
    struct scan *scan = context;
    struct ghcdebug_graph *graph = scan->graph;
    struct worker *worker = scan->workers[number];
    const struct sighting *sighting = worker->sightings;
    const uint32_t *targets = worker->targets, end = gd_index_first(graph->index, window + 1);
    for (uint32_t node = gd_index_first(graph->index, window); node < end; node++, sighting++) {
        uint64_t first = graph->edges->length;
        if (G_LIKELY(sighting->info)) {
            const struct gd_class *class = set_class(
                graph, node, gd_classes_find(&graph->classes, sighting->info, sighting->size));
            for (uint32_t i = 0; i < sighting->targets; i++)
                add_target(scan, class, i, *targets++);
        } else {
            GD_TRY(gd_unless_local(decode(scan, &worker->finder, node)));
        }
        end_node(graph, node, first);
    }
    if (graph->edges->length >= UINT32_MAX)
        return gd_error(GHCDEBUG_ERR_LIMIT, "the heap has over 4 billion pointers, which is too "
                                            "many for a graph; a census still works");
    return NULL;
}

static struct ghcdebug_error *add_nodes(struct scan *scan, unsigned workers)
{
    struct ghcdebug_graph *graph = scan->graph;
    for (unsigned i = 0; i < workers; i++) {
        GD_TRY(gd_map(sizeof(struct worker), &scan->workers[i]));
        scan->workers[i]->finder.index = graph->index;
        scan->workers[i]->finder.reader = gd_reader_new(graph->heap);
    }
    struct gd_finder finder = {.index = graph->index, .reader = graph->reader};
    for (uint32_t node = 1; node < gd_index_first(graph->index, 0); node++) {
        uint64_t first = graph->edges->length;
        GD_TRY(gd_unless_local(decode(scan, &finder, node)));
        end_node(graph, node, first);
    }
    gd_reader_let_go(graph->reader);
    GD_TRY(gd_job_run(graph, &(struct gd_job){"reading pointers", gd_heap_window_count(graph->heap),
                                              workers, scan, read_window, add_window}));
    gd_set(graph->first_edge, graph->end, (uint32_t)graph->edges->length);
    return NULL;
}

static void note_element(struct ghcdebug_graph *graph, uint32_t node)
{
    uint32_t number = gd_get_small(graph->class_of, node);
    if (!gd_class(graph, number)->element_fields || gd_class(graph, number)->is_element)
        return;
    gd_set_small(graph->class_of, node, gd_element_class(number));
    g_array_index(graph->classes.all, struct gd_class, gd_element_class(number)).has_edges =
        gd_class(graph, number)->has_edges;
}

/* What was noted of an indirection is meant for its value. */
static struct ghcdebug_error *settle_notes(struct scan *scan)
{
    struct ghcdebug_graph *graph = scan->graph;
    for (uint32_t node = 1; node < graph->end; node++) {
        GD_TRY(gd_checkpoint(graph, "finding spines", node, graph->end));
        const struct gd_class *class = gd_class_of(graph, node);
        if (class->is_indirection && gd_flags(graph, node) & GD_FLAG_IN_DATA) {
            gd_clear_flags(graph, node, GD_FLAG_IN_DATA);
            gd_set_flags(graph, gd_graph_value(graph, node), GD_FLAG_IN_DATA);
        }
        if (gd_column_bit(scan->elements, node) & (class->is_indirection | !!class->element_fields))
            note_element(graph, gd_graph_value(graph, node));
    }
    return NULL;
}

struct ghcdebug_error *gd_graph_scan(struct ghcdebug_graph *graph)
{
    GD_SCRATCH *elements = gd_column_new(graph->store, graph->end / 32 + 1);
    struct scan scan = {.graph = graph, .elements = elements};
    /* The index comes first, so nothing that grows can take its memory. */
    GD_FOCUS(gd_index_column(graph->index), graph->flags, elements, graph->class_of, graph->edges,
             graph->first_edge, graph->ties);
    unsigned workers = gd_workers_for(graph, GD_COLUMNS(gd_index_column(graph->index)));
    struct ghcdebug_error *err = add_nodes(&scan, workers);
    for (unsigned i = 0; i < workers && scan.workers[i]; i++) {
        gd_reader_free(scan.workers[i]->finder.reader);
        gd_unmap(scan.workers[i], sizeof(struct worker));
    }
    return err ? err : settle_notes(&scan);
}
