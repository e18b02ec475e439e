#include "haskell/records/compiler.h"

#include "base/file.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <glob.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_KEPT_BYTES (4 * GD_MIB)
/* Raise it when the filter, or the compiler's flags, change. */
#define CACHE_FOLDER "interfaces-1"

struct compiler {
    uid_t user; /* Who runs it. */
    struct gd_release release;
    char program[PATH_MAX];
};

void gd_compilers_init(struct gd_compilers *compilers, const struct gd_env *env)
{
    const char *name = geteuid() == 0 ? g_getenv("SUDO_USER") : NULL;
    g_autofree struct passwd *caller = name ? g_unix_get_passwd_entry(name, NULL) : NULL;
    *compilers = (struct gd_compilers){
        .env = env,
        .by_program = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .homes = {g_strdup(g_get_home_dir()), caller ? g_strdup(caller->pw_dir) : NULL},
        .sudo_user = caller ? caller->pw_uid : geteuid(),
    };
}

void gd_compilers_clear(struct gd_compilers *compilers)
{
    g_hash_table_destroy(compilers->by_program);
    g_free(compilers->homes[0]);
    g_free(compilers->homes[1]);
}

bool gd_releases_agree(struct gd_release a, struct gd_release b)
{
    return !a.series || !b.series ||
           (a.series == b.series && (!a.patch || !b.patch || a.patch == b.patch));
}

char *gd_release_text(struct gd_release release)
{
    return release.patch ? g_strdup_printf("%u.%u.%u", release.series / 100, release.series % 100,
                                           release.patch)
                         : g_strdup_printf("%u.%u.*", release.series / 100, release.series % 100);
}

void gd_add_matches(GPtrArray *paths, const char *folder, const char *format, ...)
{
    if (!folder || *folder != '/')
        return;
    g_autoptr(GString) whole = g_string_new(NULL);
    for (const char *at = folder; *at; at++)
        g_string_append_printf(whole, "%s%c", strchr("*?[\\", *at) ? "\\" : "", *at);
    va_list arguments;
    va_start(arguments, format);
    g_string_append_vprintf(g_string_append_c(whole, '/'), format, arguments);
    va_end(arguments);
    glob_t found = {0};
    if (glob(whole->str, 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    globfree(&found);
}

static struct ghcdebug_error *run(struct gd_compilers *compilers, const char *const *argv,
                                  uid_t user, gd_line_fn *each, void *context)
{
    if (compilers->barred)
        return gd_error(GHCDEBUG_ERR_MISSING, "the compiler was not run, as %s", compilers->barred);
    struct ghcdebug_error *err = gd_run_child(compilers->env, argv, user, each, context);
    if (ghcdebug_error_code(err) == GHCDEBUG_ERR_TIMEOUT)
        compilers->barred = "it did not finish in time before";
    return err;
}

/* A home folder may be another's, as under sudo -E, and root must not run what they put there. */
static void add_from_home(GPtrArray *programs, const char *home, const char *version, uid_t user)
{
    g_autoptr(GPtrArray) found = gd_pool_new();
    gd_add_matches(found, home, ".ghcup/ghc/%s/bin/ghc", version);
    gd_add_matches(found, home, ".stack/programs/*/ghc*-%s/bin/ghc", version);
    for (size_t i = 0; i < found->len; i++) {
        g_autofree char *real = realpath(found->pdata[i], NULL);
        uid_t controller = real ? gd_path_controller(real) : GD_NOBODY;
        if (controller != GD_NOBODY && (controller == user || controller == geteuid()) &&
            g_str_has_prefix(strrchr(real, '/'), "/ghc"))
            g_ptr_array_add(programs, g_steal_pointer(&real));
    }
}

/* Those whose path has the release come first, as each takes a while to ask. */
static GPtrArray *programs_to_try(const struct gd_compilers *compilers, const char *version,
                                  uid_t user)
{
    GPtrArray *programs = gd_pool_new();
    g_auto(GStrv) folders = g_strsplit(g_getenv("PATH") ? g_getenv("PATH") : "", ":", -1);
    for (char **folder = folders; *folder; folder++) {
        gd_add_matches(programs, *folder, "ghc-%s", version);
        if (strstr(*folder, version))
            gd_add_matches(programs, *folder, "ghc");
    }
    for (char *const *home = compilers->homes; *home; home++)
        add_from_home(programs, *home, version, user);
    for (char **folder = folders; *folder; folder++)
        gd_add_matches(programs, *folder, "ghc");
    return programs;
}

static bool take_release(void *context, const char *line)
{
    g_auto(GStrv) parts = g_strsplit(line, ".", 4);
    if (g_strv_length(parts) >= 3)
        *(struct gd_release *)context = (struct gd_release){
            (uint32_t)(100 * strtoul(parts[0], NULL, 10) + strtoul(parts[1], NULL, 10)),
            (uint32_t)strtoul(parts[2], NULL, 10)};
    return true;
}

static struct ghcdebug_error *ask_release(struct gd_compilers *compilers, const char *program,
                                          uid_t user, const struct compiler **out)
{
    g_autofree char *key = g_strdup_printf("%u %s", user, program);
    if ((*out = g_hash_table_lookup(compilers->by_program, key)))
        return NULL;
    struct compiler compiler = {.user = user};
    const char *argv[] = {program, "--numeric-version", NULL};
    struct ghcdebug_error *err = run(compilers, argv, user, take_release, &compiler.release);
    if (err && compilers->barred)
        return err;
    ghcdebug_error_free(err);
    g_strlcpy(compiler.program, program, sizeof compiler.program);
    *out = g_memdup2(&compiler, sizeof compiler);
    g_hash_table_insert(compilers->by_program, g_steal_pointer(&key), (void *)*out);
    return NULL;
}

/* `*out` stays NULL if there is none. */
static struct ghcdebug_error *find_for_user(struct gd_compilers *compilers,
                                            struct gd_release release, uid_t user,
                                            const struct compiler **out)
{
    g_autofree char *version = gd_release_text(release);
    g_autoptr(GPtrArray) programs = programs_to_try(compilers, version, user);
    for (size_t i = 0; !*out && i < programs->len; i++) {
        const struct compiler *compiler;
        GD_TRY(ask_release(compilers, programs->pdata[i], user, &compiler));
        if (compiler->release.series && gd_releases_agree(compiler->release, release))
            *out = compiler;
    }
    return NULL;
}

/* One that `user` can run. For our own id, that may be one that whoever ran sudo can. */
static struct ghcdebug_error *find_compiler(struct gd_compilers *compilers,
                                            struct gd_release release, uid_t user,
                                            const struct compiler **out)
{
    *out = NULL;
    GD_TRY(find_for_user(compilers, release, user, out));
    if (!*out && user == geteuid())
        GD_TRY(find_for_user(compilers, release, compilers->sudo_user, out));
    if (*out)
        return NULL;
    g_autofree char *version = gd_release_text(release);
    if (user == geteuid())
        return gd_error(GHCDEBUG_ERR_MISSING,
                        "GHC %s is needed to read its interface files; put it on PATH, or give "
                        "`types` a types file",
                        version);
    return gd_error(
        GHCDEBUG_ERR_MISSING,
        "others can change its interface files, so GHC %s must read them as user %u, "
        "who can run none on PATH; install it for all users, or give `types` a types file",
        version, user);
}

/* After its magic number, which GHC 8.10 wrote in another way, a file has the release as a counted
 * string of digits: "9066" for 9.6.6. */
struct gd_release gd_release_of_file(const char *path)
{
    char head[20] = {0};
    gd_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    gd_read_at(fd, 0, head, sizeof head - 1);
    char *count = memcmp(head, "\x01\xfa\xce\x64", 4) == 0     ? head + 4
                  : memcmp(head, "\xe4\x9c\xeb\x0f\0", 5) == 0 ? head + 5
                                                               : NULL;
    if (!count || *count < 4 || *count > 11 || strspn(count + 1, "0123456789") < (size_t)*count)
        return (struct gd_release){0};
    count[1 + *count] = '\0';
    uint32_t patch = (uint32_t)strtoul(count + 4, NULL, 10);
    count[4] = '\0';
    return (struct gd_release){(uint32_t)strtoul(count + 1, NULL, 10), patch};
}

/* NULL if there is no folder for it that only we can change. Each path has one entry, so a rebuild
 * leaves nothing behind. */
static char *cache_path_of(const char *path, struct gd_release release)
{
    g_autofree char *folder = gd_cache_folder(CACHE_FOLDER);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, path, -1);
    return folder ? g_strdup_printf("%s/%u.%u-%.32s", folder, release.series, release.patch, hash)
                  : NULL;
}

static char *stamp_of(const char *path, const char *version)
{
    struct stat status = {0};
    stat(path, &status);
    return g_strdup_printf("%s %ju %jd %jd.%09ld;", version, (uintmax_t)status.st_ino,
                           (intmax_t)status.st_size, (intmax_t)status.st_ctim.tv_sec,
                           status.st_ctim.tv_nsec);
}

static bool keep_line(void *context, const char *line)
{
    struct gd_interface_filter *filter = context;
    gd_interface_filter_line(filter, line);
    return filter->kept->len <= MOST_KEPT_BYTES;
}

static struct ghcdebug_error *show(struct gd_compilers *compilers, struct gd_release release,
                                   uid_t user, const char *path, GString *out)
{
    const struct compiler *compiler;
    GD_TRY(find_compiler(compilers, release, user, &compiler));
    const char *argv[] = {compiler->program,
                          "+RTS",
                          "-M2g",
                          "-A32m",
                          "-RTS",
                          "-package-env=-",
                          "-dppr-debug",
                          "-dsuppress-uniques",
                          "-dppr-cols=100000",
                          "--show-iface",
                          path,
                          NULL};
    struct gd_interface_filter filter = {.kept = out};
    return run(compilers, argv, compiler->user, keep_line, &filter);
}

struct ghcdebug_error *gd_compiler_read(struct gd_compilers *compilers, struct gd_release release,
                                        const char *path, const char *abi,
                                        struct gd_interface **out)
{
    /* GHC's reader trusts its input, so it gets no more rights than whoever could write that. */
    uid_t user = abi || geteuid() != 0 ? geteuid() : gd_path_controller(path);
    g_autofree char *stamp = stamp_of(path, abi ? abi : ""), *cache = cache_path_of(path, release);
    g_autofree char *cached = NULL;
    bool is_cached =
        cache && g_file_get_contents(cache, &cached, NULL, NULL) && g_str_has_prefix(cached, stamp);
    g_autoptr(GString) text = g_string_new(is_cached ? cached : stamp);
    if (!is_cached)
        GD_TRY(show(compilers, release, user, path, text));
    if (!(*out = gd_interface_parse(text->str + strlen(stamp))))
        return gd_error(GHCDEBUG_ERR_BAD_FILE, "the compiler found no module in %s", path);
    (*out)->release = release;
    if (cache && !is_cached)
        ghcdebug_error_free(gd_replace_file(cache, text->str, text->len, GD_PRIVATE));
    return NULL;
}

/* PATH decides which compiler is asked. */
static char *cache_path_of_packages(struct gd_release release)
{
    g_autofree char *name = g_strconcat("PATH=", g_getenv("PATH"), NULL);
    return cache_path_of(name, release);
}

char *gd_cached_packages(struct gd_release release)
{
    g_autofree char *cache = cache_path_of_packages(release);
    char *text;
    return cache && g_file_get_contents(cache, &text, NULL, NULL) ? text : NULL;
}

static bool keep_whole_line(void *text, const char *line)
{
    return g_string_append(g_string_append_c(text, '\n'), line)->len <= 4 * MOST_KEPT_BYTES;
}

struct ghcdebug_error *gd_compiler_packages(struct gd_compilers *compilers,
                                            struct gd_release release, char **out)
{
    const struct compiler *compiler;
    GD_TRY(find_compiler(compilers, release, geteuid(), &compiler));
    g_autoptr(GString) program = g_string_new(compiler->program);
    const char *name = strrchr(program->str, '/') + 1;
    g_string_insert(program, name + strlen("ghc") - program->str, "-pkg");
    const char *argv[] = {program->str, "dump", "--expand-pkgroot", NULL};
    g_autoptr(GString) text = g_string_new(NULL);
    GD_TRY(run(compilers, argv, compiler->user, keep_whole_line, text));
    g_autofree char *cache = cache_path_of_packages(release);
    if (cache)
        ghcdebug_error_free(gd_replace_file(cache, text->str, text->len, GD_PRIVATE));
    *out = g_string_free(g_steal_pointer(&text), FALSE);
    return NULL;
}
