#include "report/ending.h"

#include "base/file.h"

#include <glib.h>

static void peek(int fd, uint64_t from, uint64_t to, char text[GD_LINE_PEEK])
{
    ssize_t got = gd_read_at(fd, from, text, MIN(to - from, GD_LINE_PEEK - 1));
    text[MAX(got, 0)] = '\0';
}

/* A crash can leave zeros at the end of a file. */
static bool is_content(char c)
{
    return c && !g_ascii_isspace(c);
}

static bool is_break(char c)
{
    return c == '\n';
}

/* The offset after the last such byte before `end`, or 0. */
static uint64_t scan_back(int fd, uint64_t end, bool (*wanted)(char))
{
    char chunk[4096];
    while (end) {
        size_t size = MIN(end, sizeof chunk);
        if (gd_read_at(fd, end - size, chunk, size) != (ssize_t)size)
            return 0;
        for (; size; size--, end--) {
            if (wanted(chunk[size - 1]))
                return end;
        }
    }
    return 0;
}

bool gd_ending_previous(struct gd_ending *ending)
{
    uint64_t end = scan_back(ending->fd, ending->line_start, is_content);
    if (!end)
        return false;
    char after[GD_LINE_PEEK];
    peek(ending->fd, end, ending->size, after);
    ending->terminated = strchr(after, '\n') != NULL;
    ending->line_end = end;
    ending->line_start = scan_back(ending->fd, end, is_break);
    peek(ending->fd, ending->line_start, end, ending->head);
    peek(ending->fd, end - MIN(end - ending->line_start, GD_LINE_PEEK - 1), end, ending->tail);
    return true;
}

bool gd_ending_init(struct gd_ending *ending, int fd, uint64_t size)
{
    *ending = (struct gd_ending){
        .fd = fd, .size = size, .line_start = size, .separator = "\n", .last_time = -1};
    peek(fd, 0, size, ending->opening);
    return gd_ending_previous(ending);
}

bool gd_ending_may_begin(const struct gd_ending *ending, const char *prefix)
{
    return g_str_has_prefix(ending->head, prefix) ||
           (!ending->terminated && g_str_has_prefix(prefix, ending->head));
}

bool gd_ending_read_time(struct gd_ending *ending, const char *prefix, const char *stops)
{
    if (!g_str_has_prefix(ending->head, prefix))
        return false;
    const char *number = ending->head + strlen(prefix);
    number += strspn(number, " \t");
    char *end;
    double time = g_ascii_strtod(number, &end);
    size_t length = strspn(number, "0123456789.");
    if (!length || length > 24 || end != number + length || !strchr(stops, *end))
        return false;
    ending->last_time = time;
    return true;
}
