/* The one JSON writer. It appends to a GString, and tells from its last byte whether a comma is
 * due.
 *
 *     GString *json = gd_json_begin();
 *     GD_JSON_FIELDS(json, summary, complete, count, size);
 *     GD_JSON_ARRAY (json, "groups")
 *         for (size_t i = 0; i < count; i++)
 *             GD_JSON_OBJECT (json, NULL)
 *                 GD_JSON(json, "label", groups[i].name);
 *     return gd_json_end(json);
 *
 * A `name` is NULL for an element of an array, or for the outermost value. */
#ifndef GD_BASE_JSON_H
#define GD_BASE_JSON_H

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* A whole object as one line, with no newline, for a public function to return. */
GString *gd_json_begin(void);
char *gd_json_end(GString *json);

/* `text` may be untrusted. NULL is null. */
void gd_json_text(GString *json, const char *name, const char *text);
void gd_json_int(GString *json, const char *name, int64_t value);
void gd_json_uint(GString *json, const char *name, uint64_t value);
void gd_json_bool(GString *json, const char *name, bool value);
/* Null unless it is finite. */
void gd_json_decimal(GString *json, const char *name, double value, int most_decimals);
/* A string such as "0x4200001000", since a JSON number cannot hold 64 bits. */
void gd_json_address(GString *json, const char *name, uint64_t address);
/* A value that is JSON already. */
void gd_json_raw(GString *json, const char *name, const char *value);

/* Text or a whole number or a bool, by its type. In C a comparison is an int: cast it to bool. */
#define GD_JSON(json, name, value)                                                                 \
    _Generic((value), char *: gd_json_text, const char *: gd_json_text, bool: gd_json_bool,        \
        int: gd_json_int, long: gd_json_int, unsigned: gd_json_uint, unsigned long: gd_json_uint)( \
        json, name, value)

/* Up to eight fields of the struct that `from` points to, each under its own name. */
#define GD_JSON_FIELDS(json, from, ...)                                                            \
    (GD_JSON_NINTH(__VA_ARGS__, 8, 7, 6, 5, 4, 3, 2, 1, 0)(json, from, __VA_ARGS__))
#define GD_JSON_NINTH(a, b, c, d, e, f, g, h, count, ...) GD_JSON_##count
#define GD_JSON_1(json, from, field) GD_JSON(json, #field, (from)->field)
#define GD_JSON_2(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_1(j, from, __VA_ARGS__)
#define GD_JSON_3(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_2(j, from, __VA_ARGS__)
#define GD_JSON_4(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_3(j, from, __VA_ARGS__)
#define GD_JSON_5(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_4(j, from, __VA_ARGS__)
#define GD_JSON_6(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_5(j, from, __VA_ARGS__)
#define GD_JSON_7(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_6(j, from, __VA_ARGS__)
#define GD_JSON_8(j, from, field, ...) GD_JSON_1(j, from, field), GD_JSON_7(j, from, __VA_ARGS__)

/* Brackets around what the next statement writes. Leave it by `break` only from a loop of your own.
 */
#define GD_JSON_OBJECT(json, name)                                                                 \
    GD_JSON_AROUND(json, name, "{", '}', G_PASTE(inside, __COUNTER__))
#define GD_JSON_ARRAY(json, name) GD_JSON_AROUND(json, name, "[", ']', G_PASTE(inside, __COUNTER__))
#define GD_JSON_AROUND(json, name, opening, closing, inside)                                       \
    for (int(inside) = (gd_json_raw(json, name, opening), 1); (inside);                            \
         (inside) = (g_string_append_c(json, closing), 0))

#endif
