/* The HTML pages: each is one file of report/page/, with its style, its scripts and a block of
 * JSON. */
#ifndef GD_REPORT_EXPORT_PAGE_H
#define GD_REPORT_EXPORT_PAGE_H

#include "base/file.h"

#include <ghcdebug/heap.h>
#include <glib.h>

/* The text on either side of the JSON. The build makes these with embed.py. */
struct gd_page {
    const char *before, *after;
};
extern const struct gd_page gd_chart_page, gd_report_page;

/* Adds the members that tell which program this is. */
void gd_append_facts(GString *json, const struct ghcdebug_facts *facts);
/* Replaces the file whole. The JSON must have no "<" in it. */
struct ghcdebug_error *gd_write_page(const struct gd_page *page, const GString *json,
                                     const char *path, mode_t mode);

#endif
