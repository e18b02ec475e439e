/* The state of the terminal browser. One thread draws and reads keys, and never waits: whatever
 * touches the heap is a job for a second thread. */
#ifndef BROWSE_BROWSER_H
#define BROWSE_BROWSER_H

#include "node.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>

enum task {
    TASK_LIST,
    TASK_DETAIL,
    TASK_SIZES,
    TASK_SNAPSHOT,
    TASK_BYTES,
};

/* `node` is for the drawing thread alone. */
struct job {
    enum task task;
    struct node *node;
    struct query query;
    char *path;
    struct node *result; /* Its children, details or retained size are what was asked for. */
    struct ghcdebug_error *error;
};

struct worker {
    struct subject subject;
    struct ghcdebug_cancel *cancel;
    GThreadPool *thread;
    int finished_fd; /* Readable when `running` has ended. */
    struct job *running;
    GQueue waiting;
    GMutex lock; /* For the rest. */
    char *phase, *notice;
    uint64_t done, total;
};

struct row {
    struct node *node;
    int depth;
};

struct view {
    const char *title;
    struct node *top; /* Its children are the outermost rows. */
    struct node *chosen;
    GString *filter;
    GArray *rows;
    int cursor, first_shown;
};

enum view_index {
    VIEW_CENSUS,
    VIEW_DOMINATORS,
    VIEW_ROOTS,
    VIEW_SAVED,
    VIEW_FINDINGS,
    VIEW_SEARCH,
    VIEW_COUNT,
};

enum prompt {
    PROMPT_NONE,
    PROMPT_FILTER,
    PROMPT_SEARCH,
    PROMPT_SNAPSHOT,
    PROMPT_BYTES,
};

struct browser {
    struct worker worker;
    FILE *keyboard, *display;
    struct view views[VIEW_COUNT], *view;
    char *program;
    struct ghcdebug_stats total; /* All zero until the census is taken. */
    bool incomplete, sized;
    enum prompt prompt;
    GString *input;
    uint64_t prompt_address;
    GStringChunk *searches;
    GString *message; /* Unless empty, shown in place of the details until the next key. */
    char *page;       /* Text that fills the screen, or NULL. */
    int page_line;
    bool quit;
};

/* worker.c */
struct ghcdebug_error *worker_start(struct worker *worker, struct ghcdebug_heap *heap,
                                    struct ghcdebug_cancel *cancel);
/* Takes the job's `path`. A job like one that is already asked for is dropped. */
void worker_ask(struct worker *worker, struct job job);
/* The job that has ended, or NULL. Until worker_go_on, the caller may read the subject. */
struct job *worker_collect(struct worker *worker);
void worker_go_on(struct worker *worker);
void worker_cancel(struct worker *worker);
/* True while it does something that the reader asked for. */
bool worker_is_busy(const struct worker *worker);
void worker_stop(struct worker *worker);
void job_free(struct job *job);
/* The target's `progress` and `notice`, with the browser as their context. */
ghcdebug_progress_fn worker_progress;
ghcdebug_notice_fn worker_notice;

/* view.c */
void view_init(struct view *view, const char *title, struct node *top);
void view_deinit(struct view *view);
/* Lists the rows again after a change, with the cursor on the same one if it is still there. */
void view_refresh(struct view *view);
void view_move(struct view *view, int rows);
bool node_can_open(const struct node *node);

/* actions.c */
#define browser_say(browser, ...) add_detail(g_string_truncate((browser)->message, 0), __VA_ARGS__)
void browser_switch(struct browser *browser, int view);
void browser_open(struct browser *browser, struct node *node);
void browser_list(struct browser *browser, struct node *node, struct query query);
/* Takes in what the worker has done, and asks for what the screen lacks. */
void browser_catch_up(struct browser *browser);
/* Free it with g_free. */
char *browser_details(const struct browser *browser);

/* keys.c. `is_special` tells a KEY_ constant from a character. */
void browser_press(struct browser *browser, wint_t key, bool is_special);

/* draw.c */
void draw_init(void);
void draw(struct browser *browser);
int draw_list_height(void);

#endif
