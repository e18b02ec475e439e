/* `show` for the values that have no closure of their own. */
#ifndef GD_INSPECT_SHOW_H
#define GD_INSPECT_SHOW_H

#include "haskell/elements.h"
#include "haskell/records/records.h"

#include <ghcdebug/show.h>

struct gd_shown {
    struct gd_item item;
    const struct gd_field *field; /* Unless NULL, only this field of the item. */
};
/* As ghcdebug_show. */
struct ghcdebug_error *gd_show(struct ghcdebug_reader *reader, struct gd_shown shown,
                               const struct ghcdebug_show_opts *opts, char **out);

/* Whether a constructor has no fields. */
struct ghcdebug_error *gd_is_nullary(const struct gd_term *value, bool *out);

#endif
