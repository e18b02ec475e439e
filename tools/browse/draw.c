/* The screen: tabs, rows, the chosen row's details, and a line for status or input. */
#include "browser.h"

#include <wchar.h>

#define FIGURE_WIDTH 12
#define LIST_TOP 2

enum colour {
    COLOUR_VALUE = 1,
    COLOUR_MESSAGE,
};

void draw_init(void)
{
    if (has_colors() && !g_getenv("NO_COLOR") && start_color() == OK &&
        use_default_colors() == OK) {
        init_pair(COLOUR_VALUE, COLOR_CYAN, -1);
        init_pair(COLOUR_MESSAGE, COLOR_YELLOW, -1);
    }
}

static int details_height(void)
{
    return LINES < 12 ? 1 : CLAMP(LINES / 4, 4, 10);
}

int draw_list_height(void)
{
    return MAX(1, LINES - LIST_TOP - details_height() - 2);
}

/* What the locale cannot show is drawn as a question mark. */
static wchar_t character_at(const char *text)
{
    wchar_t c = (wchar_t)g_utf8_get_char(text);
    return wcwidth(c) < 0 ? L'?' : c;
}

/* The end of as much of a line as fits. */
static const char *fit(const char *text, int columns)
{
    while (*text && *text != '\n' && (columns -= wcwidth(character_at(text))) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

static int put_span(int y, int x, const char *text, const char *end)
{
    move(y, x);
    for (; text < end; text = g_utf8_next_char(text)) {
        wchar_t c = character_at(text);
        addnwstr(&c, 1);
        x += wcwidth(c);
    }
    return x;
}

/* Draws untrusted text from column `x`, cut short at `limit`. Returns the column after it. */
static int put(int y, int x, int limit, const char *text)
{
    g_autofree char *safe = ghcdebug_escape(text, GHCDEBUG_SYNTAX_TERMINAL);
    const char *end = fit(safe, limit - x), *dots = "..";
    if (!*end || limit - x < 2)
        return put_span(y, x, safe, end);
    x = put_span(y, x, safe, fit(safe, limit - x - 2));
    return put_span(y, x, dots, dots + 2);
}

/* Draws safe text, broken at spaces, from its line `skip` on. Returns how many lines it has. */
static int put_wrapped(int top, int height, int skip, const char *text)
{
    int line = 0;
    for (; *text; line++) {
        const char *end = fit(text, MAX(COLS, 2));
        const char *space = memrchr(text, ' ', (size_t)(end - text));
        if (*end && !strchr(" \n", *end) && space && space - text > (end - text) / 2)
            end = space;
        if (line >= skip && line - skip < height)
            put_span(top + line - skip, 0, text, end);
        text = end + (*end == ' ' || *end == '\n');
    }
    return line;
}

static void put_right(int y, int end, const char *text)
{
    put(y, MAX(0, end - (int)strlen(text)), end, text);
}

/* A narrow terminal leaves out the count, and then the size. */
static int figure_columns(void)
{
    return COLS >= 76 ? 3 : COLS >= 50 ? 2 : 1;
}

static void put_figures(int y, const char *count, const char *size, const char *retained)
{
    const char *figures[] = {*retained || figure_columns() > 1 ? retained : size, size, count};
    for (int i = 0; i < figure_columns(); i++)
        put_right(y, COLS - i * FIGURE_WIDTH, figures[i]);
}

static struct ghcdebug_figure figure(int64_t number, struct ghcdebug_figure (*format)(int64_t))
{
    return number == UNKNOWN ? (struct ghcdebug_figure){""} : format(number);
}

static void draw_row(int y, const struct row *row, int hidden_depth, bool is_chosen)
{
    const struct node *node = row->node;
    int limit = COLS - figure_columns() * FIGURE_WIDTH;
    /* Text may take the room of figures that are not there. */
    if (node->count == UNKNOWN && figure_columns() == 3)
        limit += node->size == UNKNOWN ? 2 * FIGURE_WIDTH : FIGURE_WIDTH;
    attrset(is_chosen ? A_REVERSE : A_NORMAL);
    mvhline(y, 0, ' ' | (is_chosen ? A_REVERSE : 0), COLS);
    int x = MIN(2 * MAX(0, row->depth - hidden_depth), limit / 2);
    x = put(y, x, limit, node->is_open ? "- " : node_can_open(node) ? "+ " : "  ");
    x = put(y, x, limit, node->label);
    put_figures(y, figure(node->count, ghcdebug_format_count).text,
                figure(node->size, ghcdebug_format_size).text,
                figure(node->retained, ghcdebug_format_size).text);
    if (!is_chosen)
        attrset(COLOR_PAIR(COLOUR_VALUE));
    if (node->value && x + 4 < limit)
        put(y, x + 1, limit, node->value);
    attrset(A_NORMAL);
}

static const char *why_empty(const struct browser *browser)
{
    const struct node *top = browser->view->top;
    if (top->children)
        return "No row matches. Esc clears the filter.";
    if (top->query.listing == LIST_NOTHING)
        return "Press s to search the heap.";
    return worker_is_busy(&browser->worker) ? "" : "Press Enter to list this.";
}

static void draw_rows(struct browser *browser)
{
    struct view *view = browser->view;
    int height = draw_list_height(), count = (int)view->rows->len;
    if (!count) {
        put(LIST_TOP, 2, COLS, why_empty(browser));
        return;
    }
    /* The row after the cursor stays in view, so that opening a row always shows. */
    int least = MIN(view->cursor, view->cursor + 2 - height);
    view->first_shown = MAX(0, MIN(CLAMP(view->first_shown, least, view->cursor), count - height));
    /* Far down a list or a tree, everything moves left. */
    int hidden_depth =
        MAX(0, g_array_index(view->rows, struct row, view->cursor).depth - COLS / 10);
    for (int y = 0, i = view->first_shown; y < height && i < count; y++, i++)
        draw_row(LIST_TOP + y, &g_array_index(view->rows, struct row, i), hidden_depth,
                 i == view->cursor);
}

static void draw_heading(const struct browser *browser)
{
    for (int i = 0, x = 0; i < VIEW_COUNT; i++) {
        const struct view *view = &browser->views[i];
        bool is_current = view == browser->view;
        g_autofree char *tab =
            g_strdup_printf(COLS >= 70 || is_current ? " %d %s " : " %d ", i + 1, view->title);
        attrset(is_current ? A_REVERSE | A_BOLD : A_NORMAL);
        x = put(0, x, COLS, tab);
    }
    g_autoptr(GString) title = g_string_new(browser->incomplete ? "INCOMPLETE " : "");
    g_string_append(title, browser->program);
    if (browser->total.count)
        g_string_append_printf(title, ", %s live", ghcdebug_format_size(browser->total.size).text);
    attrset(A_BOLD);
    put(1, 0, COLS - figure_columns() * FIGURE_WIDTH, title->str);
    put_figures(1, "count", "size", figure_columns() > 1 ? "retained" : "bytes");
    attrset(A_NORMAL);
}

static void draw_details(const struct browser *browser)
{
    const struct view *view = browser->view;
    int rule = LIST_TOP + draw_list_height();
    mvhline(rule, 0, ACS_HLINE, COLS);
    g_autofree char *filter = g_strdup_printf(" filter: %s ", view->filter->str);
    g_autofree char *position = g_strdup_printf(" %d/%u ", view->cursor + 1, view->rows->len);
    if (view->filter->len)
        put(rule, 2, COLS - 16, filter);
    if (view->rows->len)
        put_right(rule, COLS - 2, position);
    g_autofree char *details = browser_details(browser);
    attrset(browser->message->len ? COLOR_PAIR(COLOUR_MESSAGE) | A_BOLD : A_NORMAL);
    put_wrapped(rule + 1, details_height(), 0,
                browser->message->len ? browser->message->str : details);
    attrset(A_NORMAL);
}

static void draw_bar(const char *text)
{
    attrset(A_REVERSE);
    mvhline(LINES - 1, 0, ' ' | A_REVERSE, COLS);
    put(LINES - 1, 0, COLS - 1, text);
    attrset(A_NORMAL);
}

static void draw_progress(struct worker *worker)
{
    g_mutex_lock(&worker->lock);
    g_autoptr(GString) text = g_string_new(worker->phase ? worker->phase : "working");
    if (worker->phase && worker->total)
        g_string_append_printf(text, ": %.0f%%",
                               100.0 * (double)MIN(worker->done, worker->total) /
                                   (double)worker->total);
    g_mutex_unlock(&worker->lock);
    g_string_append_printf(text, " %c  Esc cancels", "|/-\\"[g_get_monotonic_time() / 250000 % 4]);
    draw_bar(text->str);
}

static void draw_prompt(const struct browser *browser)
{
    static const char *const questions[] = {
        [PROMPT_FILTER] = "Filter: ",
        [PROMPT_SEARCH] = "Search for: ",
        [PROMPT_SNAPSHOT] = "Write a snapshot to: ",
        [PROMPT_BYTES] = "Write its bytes to: ",
    };
    int x = put(LINES - 1, 0, COLS - 1, questions[browser->prompt]);
    const char *tail = browser->input->str;
    while (*tail && *fit(tail, COLS - 1 - x))
        tail = g_utf8_next_char(tail);
    put(LINES - 1, x, COLS - 1, tail);
}

static void draw_page(struct browser *browser)
{
    int lines = put_wrapped(0, 0, 0, browser->page), height = LINES - 1;
    browser->page_line = MAX(0, MIN(browser->page_line, lines - height));
    put_wrapped(0, height, browser->page_line, browser->page);
    draw_bar(lines > height ? "Up and Down scroll; any other key goes back" : "Any key goes back");
}

void draw(struct browser *browser)
{
    erase();
    if (browser->page) {
        draw_page(browser);
    } else {
        draw_heading(browser);
        draw_rows(browser);
        draw_details(browser);
        if (browser->prompt)
            draw_prompt(browser);
        else if (worker_is_busy(&browser->worker))
            draw_progress(&browser->worker);
        else
            draw_bar(
                "? keys  Enter open  f fields  r retainers  p path  / filter  s search  q quit");
    }
    curs_set(browser->prompt != PROMPT_NONE);
    refresh();
}
