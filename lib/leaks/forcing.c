/* The cure for a thunk depends on what it is stored in. */
#include "leaks/mechanism.h"

#include "haskell/records/records.h"

/* A strict update of a cell or map stops at the outermost constructor of what it stores. */
static void warn_of_depth(struct gd_draft *draft, const struct gd_site *holder, const char *what)
{
    const struct gd_site *above = holder->parent;
    if (above->kind == GD_SITE_THUNK) {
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

static void advise_library(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_site *holder = thunks->parent;
    const struct gd_type *type = holder->type;
    if (thunks->via == GD_VIA_REST) {
        GD_ADVISE(draft,
                  "Evaluate the whole %s before you store it, with force or length: ! and $! "
                  "evaluate only its first cell.",
                  type->name);
    } else if (type->kind == GD_KIND_CELL) {
        GD_ADVISE(draft, "Evaluate the value before it goes into the %s: ", type->name);
        if (type->strict)
            GD_ADVISE(draft, "update it with %s, and write it with $!.", type->strict);
        else
            GD_ADVISE(draft, "put it, or return it from the update, with $!.");
        const struct gd_site *first = thunks->child;
        while (first && (first->kind != GD_SITE_RECORD || first->now.heads > thunks->now.heads))
            first = first->sibling;
        if (first && thunks->now.values > thunks->now.heads)
            GD_ADVISE(draft, " Make the fields of %s strict too, or the chain moves into them.",
                      gd_noun(draft, first));
    } else if (type->strict) {
        GD_ADVISE(draft, "Store evaluated values: use the functions of %s.", type->strict);
        warn_of_depth(draft, holder, type->name);
    } else {
        GD_ADVISE(draft,
                  "Evaluate each element with $! or a bang pattern before it goes into the %s.",
                  type->name);
        warn_of_depth(draft, holder, type->name);
    }
}

void gd_advise_forcing(struct gd_draft *draft, const struct gd_site *thunks)
{
    const struct gd_site *holder = thunks->parent;
    if (holder->kind == GD_SITE_RECORD) {
        advise_field(draft, thunks);
    } else if (holder->kind == GD_SITE_LIBRARY) {
        advise_library(draft, thunks);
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
