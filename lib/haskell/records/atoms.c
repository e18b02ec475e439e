#include "haskell/records/atoms.h"

#define MOST_DEPTH 64
#define MOST_TEXT_CHARACTERS 200

static const char openers[] = "([{", closers[] = ")]}";

static char closer_of(char opener)
{
    return closers[strchr(openers, opener) - openers];
}

static size_t word_length(const char *text)
{
    size_t length = 1;
    if (*text == ',')
        return 1;
    if (text[0] == '\'' && text[1] && text[2] == '\'')
        return 3;
    if (*text != '"')
        return strcspn(text, " `,()[]{}");
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] != '\0');
}

static struct gd_atom take_word(GPtrArray *pool, const char **text)
{
    size_t length = word_length(*text);
    struct gd_atom atom = {.word = gd_pooled(pool, g_strndup(*text, length))};
    *text += length;
    const char *end = **text == '{' ? *text + strcspn(*text, "}") : NULL;
    if (end && *end) {
        atom.is_name = true;
        atom.wired_in = g_str_has_prefix(*text, "{(w)");
        *text = end + 1;
    }
    return atom;
}

static bool take_until(GPtrArray *pool, const char **text, char closer, unsigned depth,
                       struct gd_atoms *out)
{
    GArray *atoms = g_array_new(FALSE, FALSE, sizeof(struct gd_atom));
    bool sound = depth < MOST_DEPTH;
    while (sound && *(*text += strspn(*text, " `")) && !strchr(closers, **text)) {
        struct gd_atom atom = {.word = ""};
        if (strchr(openers, **text)) {
            atom.bracket = *(*text)++;
            sound = take_until(pool, text, closer_of(atom.bracket), depth + 1, &atom.inside);
        } else {
            atom = take_word(pool, text);
        }
        /* The tick of a promoted list or tuple is no argument. */
        if (strcmp(atom.word, "'") != 0)
            g_array_append_val(atoms, atom);
    }
    out->count = atoms->len;
    out->at = gd_pooled(pool, g_array_free(atoms, FALSE));
    if (!sound || **text != closer)
        return false;
    *text += closer != '\0';
    return true;
}

struct gd_atoms gd_atoms_of(GPtrArray *pool, const char *text)
{
    struct gd_atoms atoms;
    return take_until(pool, &text, '\0', 0, &atoms) ? atoms : (struct gd_atoms){0};
}

size_t gd_atoms_count(struct gd_atoms atoms, const char *word)
{
    size_t count = 0;
    for (size_t i = 0; i < atoms.count; i++)
        count += gd_atom_is(atoms, i, word);
    return count;
}

struct gd_atoms gd_atoms_take(struct gd_atoms *atoms, const char *separator)
{
    struct gd_atoms front = {.at = atoms->at};
    while (front.count < atoms->count && !gd_atom_is(*atoms, front.count, separator))
        front.count++;
    *atoms = gd_atoms_after(*atoms, front.count + 1);
    return front;
}

static bool may_begin_module(char c)
{
    return g_ascii_isupper(c) || c & 0x80;
}

/* Only GHC 8.10 prints packages. The names of axioms have colons too, as in Main.N:Id. */
static const char *after_package(const char *word)
{
    const char *colon = strchr(word, ':');
    bool is_package = colon && g_ascii_isalnum(*word) && may_begin_module(colon[1]) &&
                      (g_ascii_islower(*word) || memchr(word, '-', (size_t)(colon - word)));
    return is_package ? colon + 1 : word;
}

const char *gd_unqualified(const char *word, const char **module)
{
    const char *name = *module = after_package(word + (*word == '\''));
    while (may_begin_module(*name)) {
        const char *end = name;
        while (g_ascii_isalnum(*end) || *end == '_' || *end == '\'' || *end & 0x80)
            end++;
        if (end[0] != '.' || !end[1])
            break;
        name = end + 1;
    }
    return name;
}

static void append_atoms(GString *out, struct gd_atoms atoms)
{
    for (size_t i = 0; i < atoms.count; i++) {
        const struct gd_atom *atom = &atoms.at[i];
        const char *module;
        if (i && !gd_atom_is(atoms, i, ",") && !gd_atom_is(atoms, i, "."))
            g_string_append_c(out, ' ');
        g_string_append(out, atom->is_name ? gd_unqualified(atom->word, &module) : atom->word);
        if (atom->bracket) {
            g_string_append_c(out, atom->bracket);
            append_atoms(out, atom->inside);
            g_string_append_c(out, closer_of(atom->bracket));
        }
    }
}

static bool is_parenthesised(struct gd_atoms atoms)
{
    if (atoms.count != 1 || atoms.at->bracket != '(')
        return false;
    struct gd_atoms inside = atoms.at->inside;
    return inside.count && !gd_atoms_count(inside, ",") && !gd_atom_is(inside, 0, "#");
}

char *gd_atoms_text(struct gd_atoms atoms)
{
    g_autoptr(GString) text = g_string_new(NULL);
    append_atoms(text, is_parenthesised(atoms) ? atoms.at->inside : atoms);
    char *valid = g_utf8_make_valid(text->str, -1);
    if (g_utf8_strlen(valid, -1) > MOST_TEXT_CHARACTERS)
        memcpy(g_utf8_offset_to_pointer(valid, MOST_TEXT_CHARACTERS - 3), "...", sizeof "...");
    return valid;
}
