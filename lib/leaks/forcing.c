/* The cure for a thunk depends on what it is stored in. */
#include "leaks/mechanism.h"

#include "haskell/records/records.h"

/* A strict update of a cell or map stops at the outermost constructor of what it stores. */
static void warn_of_depth(struct gd_draft *draft, const struct gd_site *holder, const char *what)
{
    const struct gd_site *above = holder->parent;
    if (above->kind == GD_SITE_THUNK && !above->parent->is_lazy) {
        GD_ADVISE(draft, " The %s is itself made lazily. ", what);
        gd_advise_forcing(draft, above);
    } else if (above->type && above->type->strict) {
        GD_ADVISE(draft, " %s alone evaluates only the %s, and not what is in it.",
                  above->type->strict, what);
    }
}

static void advise_field(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_field *field = gd_declaration_above(draft, thunks);
    GD_ADVISE(draft, "Make the field strict");
    if (field && field->name && field->type) {
        bool is_one_word = !strchr(field->type, ' ') || strchr("[(", *field->type);
        GD_ADVISE(draft, is_one_word ? " (%s :: !%s)" : " (%s :: !(%s))", field->name, field->type);
    } else {
        GD_ADVISE(draft, " with !");
    }
    GD_ADVISE(draft, ", or evaluate its value with $! when you build the record.");
    warn_of_depth(draft, thunks->parent, "record");
}

/* The first value of a chain is the one that is no thunk. */
static void advise_cell(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_type *type = thunks->parent->type;
    GD_ADVISE(draft, "Evaluate the value before it goes into the %s: ", type->name);
    if (type->strict)
        GD_ADVISE(draft, "update it with %s, and write it with $!.", type->strict);
    else
        GD_ADVISE(draft, "put it, or return it from the update, with $!.");
    if (thunks->now.values == thunks->now.heads)
        return;
    const struct gd_site *first = thunks->child;
    while (first && (first->kind != GD_SITE_RECORD || first->now.heads > thunks->now.heads))
        first = first->sibling;
    if (first)
        GD_ADVISE(draft, " Make the fields of %s strict too, or the chain moves into them.",
                  gd_noun(draft, first));
    else
        GD_ADVISE(draft, " If it is a record or a pair, evaluate its fields too.");
}

static void advise_collection(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_type *type = thunks->parent->type;
    if (thunks->via == GD_VIA_REST) {
        GD_ADVISE(draft,
                  "Evaluate the whole %s before you store it, with force or length: ! and $! "
                  "evaluate only its first cell.",
                  type->name);
        return;
    }
    if (type->strict)
        GD_ADVISE(draft, "Store evaluated values: use the functions of %s.", type->strict);
    else
        GD_ADVISE(draft,
                  "Evaluate each element with $! or a bang pattern before it goes into the %s.",
                  type->name);
    warn_of_depth(draft, thunks->parent, type->name);
}

void gd_advise_forcing(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_site *holder = thunks->parent;
    if (holder->kind == GD_SITE_RECORD) {
        advise_field(draft, thunks);
    } else if (gd_site_is(holder, GD_KIND_CELL)) {
        advise_cell(draft, thunks);
    } else if (holder->kind == GD_SITE_LIBRARY) {
        advise_collection(draft, thunks);
    } else if (holder->kind == GD_SITE_PLAIN) {
        GD_ADVISE(draft,
                  "Evaluate the value with a bang pattern before it goes into the %s, or use "
                  "a type with strict fields.",
                  gd_noun(draft, holder));
        warn_of_depth(draft, holder, gd_noun(draft, holder));
    } else if (holder->kind == GD_SITE_FUNCTION) {
        GD_ADVISE(draft,
                  "Evaluate the value with a bang pattern before the function%s captures it.",
                  gd_from(draft, holder->example));
    } else {
        GD_ADVISE(draft, "Evaluate it as you go: put a bang pattern on the loop's accumulator, and "
                         "use foldl' or modify' for foldl or modify.");
    }
}
