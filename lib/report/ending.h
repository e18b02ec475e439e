/* The two ends of a file that is to be continued. It is read backwards, a line at a time, so that
 * neither time nor memory depends on its size. */
#ifndef GD_REPORT_ENDING_H
#define GD_REPORT_ENDING_H

#include <stdbool.h>
#include <stdint.h>

#define GD_LINE_PEEK 256

struct gd_ending {
    int fd;
    uint64_t size;
    char opening[GD_LINE_PEEK]; /* The file's first bytes. */

    /* The current line, without white space at its end. */
    uint64_t line_start, line_end;
    char head[GD_LINE_PEEK]; /* Its first bytes. */
    char tail[GD_LINE_PEEK]; /* Its last. */
    bool terminated;         /* A line break follows. */

    /* For a format's `resume` to fill in. */
    uint64_t keep;         /* The length up to the end of the last whole sample. */
    const char *separator; /* What must follow that, before the next sample. */
    double last_time;      /* Negative if there is none. */
};

/* Starts at the last line that is not blank. False if there is none. */
bool gd_ending_init(struct gd_ending *ending, int fd, uint64_t size);
/* Moves to the previous line that is not blank. False, and unmoved, if there is none. */
bool gd_ending_previous(struct gd_ending *ending);
/* Whether the current line begins with `prefix`, or was cut short within it. */
bool gd_ending_may_begin(const struct gd_ending *ending, const char *prefix);
/* Sets `last_time` if the current line is `prefix`, a plain number, and one of `stops` or its end.
 */
bool gd_ending_read_time(struct gd_ending *ending, const char *prefix, const char *stops);

#endif
