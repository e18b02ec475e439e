/* What the tests of the sinks share. Each test has a folder of its own. */
#ifndef TESTS_REPORT_H
#define TESTS_REPORT_H

#include "suite.h"

#include <ghcdebug/budget.h>
#include <glib.h>

void add_format_tests(TCase *tests);
void add_file_tests(TCase *tests);
void add_loop_tests(TCase *tests);

/* A census of one closure for each key and size, up to NULL. */
struct ghcdebug_census *census_of(const char *key, int size, ...);
struct ghcdebug_sink *open_sink(const char *path, const char *format, uint64_t flags);
/* Writes the census, and frees it. */
void put_sample(struct ghcdebug_sink *sink, double time, struct ghcdebug_census *census);
char *contents(const char *path);
size_t occurrences(const char *text, const char *part);

#define assert_holds(text, part) ck_assert_msg(strstr(text, part), "no '%s' in %.1500s", part, text)

#endif
