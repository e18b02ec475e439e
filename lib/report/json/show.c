#include "base/error.h"
#include "base/json.h"

#include <ghcdebug/describe.h>
#include <ghcdebug/show.h>

static struct ghcdebug_error *put_value(GString *json, struct ghcdebug_reader *reader,
                                        uint64_t pointer, const struct ghcdebug_show_opts *opts)
{
    struct ghcdebug_closure closure;
    g_autofree char *name = NULL, *value = NULL;
    GD_TRY(ghcdebug_show(reader, pointer, opts, &value));
    GD_TRY(ghcdebug_read_value(reader, pointer, &closure));
    GD_TRY(ghcdebug_describe_closure(reader, &closure, &name));
    GD_JSON_OBJECT (json, NULL) {
        gd_json_address(json, "address", closure.address);
        GD_JSON(json, "size", closure.size);
        GD_JSON(json, "key", closure.info->key);
        GD_JSON(json, "name", name);
        GD_JSON(json, "value", value);
    }
    return NULL;
}

struct ghcdebug_error *ghcdebug_show_json(struct ghcdebug_reader *reader, const uint64_t *pointers,
                                          size_t count, const struct ghcdebug_show_opts *opts,
                                          char **out)
{
    g_autoptr(GString) json = gd_json_begin();
    GD_JSON_ARRAY (json, "values")
        for (size_t i = 0; i < count; i++)
            GD_TRY(put_value(json, reader, pointers[i], opts));
    *out = gd_json_end(g_steal_pointer(&json));
    return NULL;
}
