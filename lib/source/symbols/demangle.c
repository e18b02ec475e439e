#include "source/symbols/demangle.h"

#include <glib.h>

#define MOST_TUPLE_ARITY 64

static char escaped(char escape, char letter)
{
    const char *letters = escape == 'z' ? "zabcdeghilmnpqrstuv" : "ZLRMNC";
    const char *meanings = escape == 'z' ? "z&|^$=>#.<-!+'\\/*_%" : "Z()[]:";
    const char *found = letter ? strchr(letters, letter) : NULL;
    return meanings[found ? (size_t)(found - letters) : strlen(meanings)];
}

/* Decodes z<hex>U, Z<arity>T or Z<arity>H. Returns what follows it, or NULL if it is none. */
static const char *append_numbered(GString *out, const char *at)
{
    char *end;
    uint64_t number = g_ascii_strtoull(at + 1, &end, *at == 'z' ? 16 : 10);
    if (*at == 'z') {
        if (*end != 'U' || number == 0 || number > 0x10ffff)
            return NULL;
        g_string_append_unichar(out, number);
        return end + 1;
    }
    if ((*end != 'T' && *end != 'H') || number > MOST_TUPLE_ARITY)
        return NULL;
    g_string_append(out, *end == 'T' ? "(" : "(#");
    for (uint64_t i = 1; i < number; i++)
        g_string_append_c(out, ',');
    g_string_append(out, *end == 'T' ? ")" : "#)");
    return end + 1;
}

char *gd_z_decode(const char *text)
{
    GString *out = g_string_new(NULL);
    while (*text) {
        bool is_escape = *text == 'z' || *text == 'Z';
        const char *next =
            is_escape && g_ascii_isdigit(text[1]) ? append_numbered(out, text) : NULL;
        if (next) {
            text = next;
        } else if (is_escape && escaped(text[0], text[1])) {
            g_string_append_c(out, escaped(text[0], text[1]));
            text += 2;
        } else {
            g_string_append_c(out, *text++);
        }
    }
    return g_string_free(out, FALSE);
}

/* The length of the suffix that marks a symbol as GHC's, or 0. */
static size_t suffix_length(const char *symbol)
{
    static const char *const suffixes[] = {"_con_info", "_info",  "_closure",    "_slow",
                                           "_entry",    "_bytes", "_closure_tbl"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++)
        if (g_str_has_suffix(symbol, suffixes[i]))
            return strlen(suffixes[i]);
    return 0;
}

static bool is_module(const char *name)
{
    gunichar first = g_utf8_get_char_validated(name, -1);
    return (g_unichar_isupper(first) || strcmp(name, ":Main") == 0) && !strchr(name, '-');
}

/* What tells local names apart: a letter for the compiler's pass, and a number in base 62. */
static bool is_unique(const char *part)
{
    size_t length = strlen(part);
    return length >= 3 && length <= 8 && strchr("rscu", part[0]) &&
           strpbrk(part, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
}

bool gd_is_made_up(const char *binding)
{
    static const char *const words[] = {"sat", "lvl", "ds", "wild", "eta", "ipv", "$j"};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++) {
        if (!g_str_has_prefix(binding, words[i]))
            continue;
        const char *rest = binding + strlen(words[i]);
        if (!rest[strspn(rest, "0123456789")])
            return true;
    }
    return false;
}

/* The parts are [[PACKAGE] MODULE] BINDING [UNIQUE], or a UNIQUE alone. */
static enum gd_symbol_kind name_from_parts(char **parts, size_t count, struct gd_name *out)
{
    size_t at = 0;
    if (count >= 3 && !is_module(parts[0]) && is_module(parts[1]))
        at = 2;
    else if (count >= 2 && is_module(parts[0]))
        at = 1;
    if (count == 0 || count > at + 2 || (at == 0 && !is_unique(parts[count - 1])))
        return GD_SYMBOL_FOREIGN;
    if ((at == 0 && count == 1) || (count == at + 2 && gd_is_made_up(parts[at])))
        return GD_SYMBOL_NAMELESS;
    if (at) {
        out->package = g_strdup(at == 2 ? parts[0] : "main");
        out->module = g_strdup(parts[at - 1] + (parts[at - 1][0] == ':'));
    }
    out->label = g_strdup(parts[at]);
    return GD_SYMBOL_BINDING;
}

enum gd_symbol_kind gd_demangle(const char *given, struct gd_name *out)
{
    size_t ending = g_str_has_suffix(given, GD_LLVM_ENDING) ? strlen(GD_LLVM_ENDING) : 0;
    g_autofree char *symbol = g_strndup(given, strlen(given) - ending);
    if (!*symbol || *symbol == '.' || g_str_has_prefix(symbol, "_blk_"))
        return GD_SYMBOL_NAMELESS;
    size_t suffix = suffix_length(symbol);
    g_autofree char *stem = g_strndup(symbol, strlen(symbol) - suffix);
    if (g_str_has_prefix(symbol, "stg_") || g_str_has_prefix(symbol, "__stg_")) {
        out->package = g_strdup("rts");
        out->label = g_steal_pointer(&stem);
        return GD_SYMBOL_FOREIGN;
    }
    enum gd_symbol_kind kind = GD_SYMBOL_FOREIGN;
    if (suffix) {
        g_auto(GStrv) parts = g_strsplit(stem + (*stem == '_'), "_", 5);
        for (char **part = parts; *part; part++) {
            g_autofree char *encoded = *part;
            *part = gd_z_decode(encoded);
        }
        kind = name_from_parts(parts, g_strv_length(parts), out);
    }
    if (kind == GD_SYMBOL_FOREIGN && ending)
        return GD_SYMBOL_NAMELESS;
    if (kind == GD_SYMBOL_FOREIGN)
        out->label = g_strdup(symbol);
    bool is_table = kind == GD_SYMBOL_BINDING && g_str_has_suffix(symbol, "_con_info");
    return is_table ? GD_SYMBOL_CONSTRUCTOR : kind;
}
