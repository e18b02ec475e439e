/* The tree of retained sizes. */
#include "base/json.h"
#include "graph/fold.h"

static void put_entries(GString *json, const char *name,
                        const struct ghcdebug_dominator *const *entries, uint64_t count)
{
    GD_JSON_ARRAY (json, name)
        for (uint64_t i = 0; i < count; i++)
            GD_JSON_OBJECT (json, NULL) {
                const struct ghcdebug_dominator *entry = entries[i];
                GD_JSON_FIELDS(json, entry, key, name, retained, retained_count, heads, count, size,
                               omitted);
                gd_json_address(json, "address", entry->address);
                GD_JSON_FIELDS(json, entry, text, type, via, field, shared);
                if (entry->elements >= 0)
                    GD_JSON_FIELDS(json, entry, elements, at_least);
                put_entries(json, "children", entry->children, entry->child_count);
            }
}

char *ghcdebug_dominators_json(const struct ghcdebug_dominators *dominators)
{
    const struct ghcdebug_dominator *top = &dominators->top.public;
    GString *json = gd_json_begin();
    GD_JSON_FIELDS(json, dominators, complete);
    GD_JSON(json, "count", top->retained_count);
    GD_JSON(json, "size", top->retained);
    GD_JSON(json, "omitted", top->heads ? 0 : top->omitted);
    put_entries(json, "entries", top->heads ? &top : top->children,
                top->heads ? 1 : top->child_count);
    return gd_json_end(json);
}
