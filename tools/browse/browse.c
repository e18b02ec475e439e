/* ghcdebug browse: the terminal, and the loop that serves it. */
#include "browser.h"

#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

#define BUSY_FRAME_MS 100
/* A signal may reach the other thread, and then does not end a wait in this one. */
#define IDLE_FRAME_MS 500

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP};
static volatile sig_atomic_t signalled;

static void on_signal(int signal)
{
    (void)signal;
    signalled = 1;
}

static void browser_init(struct browser *browser, struct ghcdebug_heap *heap)
{
    static const struct {
        const char *title;
        enum listing listing;
    } views[VIEW_COUNT] = {
        [VIEW_CENSUS] = {"Census", LIST_CENSUS},
        [VIEW_DOMINATORS] = {"Dominators", LIST_DOMINATED},
        [VIEW_ROOTS] = {"Roots", LIST_ROOTS},
        [VIEW_SAVED] = {"Saved", LIST_SAVED},
        [VIEW_FINDINGS] = {"Findings", LIST_FINDINGS},
        [VIEW_SEARCH] = {"Search", LIST_NOTHING},
    };
    for (size_t i = 0; i < VIEW_COUNT; i++) {
        struct node *top = node_add(&browser->worker.subject, NULL, "%s", views[i].title);
        top->query.listing = views[i].listing;
        view_init(&browser->views[i], views[i].title, top);
    }
    const char *program = ghcdebug_heap_facts(heap)->program;
    browser->program = g_strdup(program ? program : "heap");
    browser->input = g_string_new(NULL);
    browser->message = g_string_new(NULL);
    browser->searches = g_string_chunk_new(256);
    browser_switch(browser, VIEW_CENSUS);
}

static void browser_deinit(struct browser *browser)
{
    for (size_t i = 0; i < VIEW_COUNT; i++)
        view_deinit(&browser->views[i]);
    g_free(browser->program);
    g_string_free(browser->input, TRUE);
    g_string_chunk_free(browser->searches);
    g_string_free(browser->message, TRUE);
    g_free(browser->page);
}

static void serve(struct browser *browser, int terminal)
{
    while (!browser->quit && !signalled) {
        browser_catch_up(browser);
        draw(browser);
        struct pollfd waits[] = {{terminal, POLLIN, 0}, {browser->worker.finished_fd, POLLIN, 0}};
        poll(waits, G_N_ELEMENTS(waits), browser->worker.running ? BUSY_FRAME_MS : IDLE_FRAME_MS);
        if (waits[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            return;
        wint_t key;
        for (int kind; !browser->quit && (kind = get_wch(&key)) != ERR;)
            browser_press(browser, key, kind == KEY_CODE_YES);
    }
}

/* The target's `cancel` stands for Esc meanwhile, so the signals need another way to end it. */
static void serve_until_signal(struct browser *browser, int terminal)
{
    struct sigaction before[G_N_ELEMENTS(ending_signals)];
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        sigaction(ending_signals[i], &action, &before[i]);
    if (!ghcdebug_cancel_triggered(browser->worker.cancel))
        serve(browser, terminal);
    for (size_t i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        sigaction(ending_signals[i], &before[i], NULL);
}

static SCREEN *open_screen(const struct browser *browser)
{
    setlocale(LC_CTYPE, "");
    SCREEN *screen = newterm(NULL, browser->display, browser->keyboard);
    /* Over ssh the other host often has no description of a newer terminal. */
    if (!screen && g_getenv("TERM"))
        screen = newterm("xterm", browser->display, browser->keyboard);
    if (!screen)
        return NULL;
    raw();
    noecho();
    nonl();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(100);
    draw_init();
    return screen;
}

static struct ghcdebug_error *browse(struct cli *cli, struct ghcdebug_heap *heap)
{
    struct browser *browser = cli->opts.context;
    CLI_TRY(ghcdebug_heap_detach(heap));
    cli_clear_progress();
    CLI_TRY(worker_start(&browser->worker, heap, cli->opts.cancel));
    browser_init(browser, heap);
    SCREEN *screen = open_screen(browser);
    bool is_known_terminal = screen;
    if (is_known_terminal) {
        serve_until_signal(browser, fileno(browser->keyboard));
        endwin();
        delscreen(screen);
    }
    worker_stop(&browser->worker);
    browser_deinit(browser);
    if (signalled)
        ghcdebug_cancel_trigger(cli->opts.cancel);
    if (!is_known_terminal)
        return ghcdebug_error_new(GHCDEBUG_ERR_UNSUPPORTED,
                                  "this terminal is of no known kind; set TERM, say to xterm");
    return NULL;
}

static int run(struct cli *cli)
{
    struct browser browser = {.keyboard = stdin, .display = stdout};
    cli->opts.progress = worker_progress;
    cli->opts.notice = worker_notice;
    cli->opts.context = &browser;
    /* A launched command has the standard streams, which may be redirected for its sake. */
    FILE *terminal = cli->targets[0].command ? fopen("/dev/tty", "r+e") : NULL;
    if (terminal)
        browser.keyboard = browser.display = terminal;
    bool is_interactive = isatty(fileno(browser.keyboard)) && isatty(fileno(browser.display)) &&
                          g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    int status = is_interactive ? cli_with_heap(cli, browse)
                                : cli_usage("it needs a terminal; over ssh add -t, and in a script "
                                            "use census, dominators or leaks");
    if (terminal)
        fclose(terminal);
    return status;
}

CLI_COMMAND(130) = {
    .name = "browse",
    .arguments = "TARGET",
    .summary = "Explore a heap in the terminal",
    .examples = "It browses a copy, so a live program runs on. Press ? for the keys.\n"
                "\n"
                "Examples:\n"
                "  ghcdebug browse --pid 4242\n"
                "  ghcdebug browse heap.snapshot\n"
                "  ssh -t server ghcdebug browse /run/app/debug.sock\n",
    .run = run,
};
