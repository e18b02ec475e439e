/* What each key does. */
#include "browser.h"

#include <signal.h>
#include <unistd.h>

#define CONTROL(letter) ((letter)&0x1f)
#define ESCAPE 27
#define DELETE 127
/* Keeps a KEY_ constant apart from the character with its number. */
#define SPECIAL(key) (0x200000 + (key))

static const char help[] =
    "Views     1-6, Tab       census, dominators, roots, saved, findings, search\n"
    "Move      Up Down, k j   a row\n"
    "          PgUp PgDn      a screen\n"
    "          Home End, g G  to the first row or the last\n"
    "Open      Enter, Space   open the row, or close it\n"
    "          Right Left     open it; close it, or go to its parent (also l h)\n"
    "List      f              a closure's own pointers, or a key's largest closures\n"
    "          r              its retainers, or the paths that hold a key\n"
    "          p              its shortest path from a root\n"
    "          d              what it dominates: what would be freed with it\n"
    "See       v              its value and details, on the whole screen\n"
    "          z              work out retained sizes\n"
    "Find      /              filter the rows of this view\n"
    "          s              search the heap for a name, a pattern or an address\n"
    "Save      w              write a snapshot\n"
    "          x              write the bytes of a byte array\n"
    "Other     Esc            cancel the work under way, or clear the filter\n"
    "          Ctrl-L         draw the screen again\n"
    "          ?              this list\n"
    "          q              quit";

/* How many rows or lines a key moves by, or 0. */
static int movement(wint_t key)
{
    switch (key) {
    case 'j':
    case SPECIAL(KEY_DOWN):
        return 1;
    case 'k':
    case SPECIAL(KEY_UP):
        return -1;
    case SPECIAL(KEY_NPAGE):
        return draw_list_height();
    case SPECIAL(KEY_PPAGE):
        return -draw_list_height();
    case 'G':
    case SPECIAL(KEY_END):
        return G_MAXINT / 2;
    case 'g':
    case SPECIAL(KEY_HOME):
        return -(G_MAXINT / 2);
    default:
        return 0;
    }
}

static void show_page(struct browser *browser, char *text)
{
    browser->page = text;
    browser->page_line = 0;
}

static void set_filter(struct view *view, const char *text)
{
    g_string_assign(view->filter, text);
    /* The cursor's row may have been in view for the old filter alone. */
    for (struct node *node = view->chosen; node && !*text; node = node->parent)
        node->is_open = node->is_open || node != view->chosen;
    view->cursor = 0;
    view_refresh(view);
}

static void ask(struct browser *browser, enum prompt prompt, const char *suggestion)
{
    browser->prompt = prompt;
    g_autofree char *valid = g_utf8_make_valid(suggestion, -1);
    g_string_assign(browser->input, valid);
}

static void search(struct browser *browser, const char *text)
{
    struct view *view = browser->view = &browser->views[VIEW_SEARCH];
    view->chosen = NULL;
    g_clear_pointer(&view->top->children, g_ptr_array_unref);
    set_filter(view, "");
    view->top->query = (struct query){.listing = LIST_MATCHES,
                                      .text = g_string_chunk_insert(browser->searches, text)};
    browser_open(browser, view->top);
}

static void save(struct browser *browser, enum task task, const char *name)
{
    char *path = g_str_has_prefix(name, "~/") ? g_build_filename(g_get_home_dir(), name + 2, NULL)
                 : strcmp(name, "-") == 0     ? g_strdup("./-")
                                              : g_strdup(name);
    if (access(path, F_OK) == 0) {
        browser_say(browser, "%s exists already; choose another name", path);
        g_free(path);
        return;
    }
    worker_ask(&browser->worker,
               (struct job){.task = task, .query.address = browser->prompt_address, .path = path});
}

static void answer(struct browser *browser, enum prompt prompt, const char *text)
{
    if (prompt == PROMPT_SEARCH)
        search(browser, text);
    else if (prompt != PROMPT_FILTER)
        save(browser, prompt == PROMPT_BYTES ? TASK_BYTES : TASK_SNAPSHOT, text);
}

static void press_in_prompt(struct browser *browser, wint_t key)
{
    GString *input = browser->input;
    enum prompt prompt = browser->prompt;
    if (key == '\r' || key == ESCAPE)
        browser->prompt = PROMPT_NONE;
    if (key == ESCAPE || key == CONTROL('u'))
        g_string_truncate(input, 0);
    else if (key == SPECIAL(KEY_BACKSPACE) && input->len)
        g_string_truncate(input, (gsize)(g_utf8_prev_char(input->str + input->len) - input->str));
    else if (key < SPECIAL(0) && g_unichar_isprint(key))
        g_string_append_unichar(input, key);
    else if (key == '\r' && input->len)
        answer(browser, prompt, input->str);
    if (prompt == PROMPT_FILTER)
        set_filter(browser->view, input->str);
}

static void list_under(struct browser *browser, struct node *node, enum listing of_closure,
                       enum listing of_key)
{
    if (node->address)
        browser_list(browser, node,
                     (struct query){.listing = of_closure, .address = node->address});
    else if (node->key && of_key != LIST_NOTHING)
        browser_list(browser, node, (struct query){.listing = of_key, .text = node->key});
    else
        browser_say(browser, "that key works on the row of a closure");
}

static void close_or_leave(struct view *view, struct node *node)
{
    if (node->is_open)
        node->is_open = false;
    else if (node->parent != view->top)
        view->chosen = node->parent;
    view_refresh(view);
}

static void ask_for_bytes(struct browser *browser, const struct node *node)
{
    g_autofree char *name = g_strdup_printf("0x%" G_GINT64_MODIFIER "x.bin", node->address);
    browser->prompt_address = node->address;
    if (node->is_byte_array)
        ask(browser, PROMPT_BYTES, name);
    else
        browser_say(browser,
                    "x works on a ByteArray#; a ByteString or a Text has one among its fields");
}

static void press_on_row(struct browser *browser, struct node *node, wint_t key)
{
    switch (key) {
    case '\r':
    case ' ':
        if (node->is_open)
            close_or_leave(browser->view, node);
        else
            browser_open(browser, node);
        break;
    case 'l':
    case SPECIAL(KEY_RIGHT):
        if (node->is_open)
            view_move(browser->view, 1);
        else
            browser_open(browser, node);
        break;
    case 'h':
    case SPECIAL(KEY_LEFT):
        close_or_leave(browser->view, node);
        break;
    case 'f':
        list_under(browser, node, LIST_FIELDS, LIST_EXAMPLES);
        break;
    case 'r':
        list_under(browser, node, LIST_RETAINERS, LIST_KEY_PATHS);
        break;
    case 'p':
        list_under(browser, node, LIST_PATH, LIST_KEY_PATHS);
        break;
    case 'd':
        list_under(browser, node, LIST_DOMINATED, LIST_NOTHING);
        break;
    case 'v':
        show_page(browser, browser_details(browser));
        break;
    case 'x':
        ask_for_bytes(browser, node);
        break;
    default:
        view_move(browser->view, movement(key));
    }
}

static void press_in_view(struct browser *browser, wint_t key)
{
    struct view *view = browser->view;
    g_autofree char *snapshot = g_strconcat(browser->program, ".snapshot", NULL);
    if (key >= '1' && key < '1' + VIEW_COUNT)
        browser_switch(browser, (int)key - '1');
    else if (key == '\t' || key == SPECIAL(KEY_BTAB))
        browser_switch(browser, (int)(view - browser->views) + (key == '\t' ? 1 : -1));
    else if (key == '?')
        show_page(browser, g_strdup(help));
    else if (key == '/')
        ask(browser, PROMPT_FILTER, view->filter->str);
    else if (key == 's')
        ask(browser, PROMPT_SEARCH, "");
    else if (key == 'w')
        ask(browser, PROMPT_SNAPSHOT, g_strdelimit(snapshot, "/", '_'));
    else if (key == 'z')
        worker_ask(&browser->worker, (struct job){.task = TASK_SIZES});
    else if (key == ESCAPE && worker_is_busy(&browser->worker))
        worker_cancel(&browser->worker);
    else if (key == ESCAPE)
        set_filter(view, "");
    else if (key == 'q')
        browser->quit = true;
    else if (view->chosen)
        press_on_row(browser, view->chosen, key);
    else if (key == '\r')
        browser_open(browser, view->top);
}

/* Terminals differ in what they send for some keys. Ctrl-C backs out, and at last quits. */
static wint_t meaning(const struct browser *browser, wint_t key, bool is_special)
{
    if (is_special)
        return key == KEY_ENTER ? '\r' : SPECIAL(key);
    if (key == CONTROL('c'))
        return browser->prompt || browser->page || worker_is_busy(&browser->worker) ? ESCAPE : 'q';
    if (key == DELETE || key == CONTROL('h'))
        return SPECIAL(KEY_BACKSPACE);
    return key == '\n' ? '\r' : key;
}

void browser_press(struct browser *browser, wint_t key, bool is_special)
{
    key = meaning(browser, key, is_special);
    if (key == SPECIAL(KEY_RESIZE))
        return;
    g_string_truncate(browser->message, 0);
    if (key == CONTROL('l'))
        clearok(curscr, TRUE);
    else if (key == CONTROL('z'))
        raise(SIGTSTP);
    else if (browser->prompt)
        press_in_prompt(browser, key);
    else if (!browser->page)
        press_in_view(browser, key);
    else if (movement(key))
        browser->page_line = MAX(0, MIN(browser->page_line + movement(key), G_MAXINT / 2));
    else
        g_clear_pointer(&browser->page, g_free);
}
