#include "base/trust.h"

#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

uid_t gd_path_controller(const char *path)
{
    g_autofree char *part = g_strdup(path);
    uid_t self = geteuid(), controller = self;
    for (char *slash; (slash = strrchr(part, '/')); *slash = '\0') {
        struct stat status;
        if (lstat(part, &status) != 0 || S_ISLNK(status.st_mode) ||
            (status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH)
            return GD_NOBODY;
        if (status.st_uid != 0 && status.st_uid != self && status.st_uid != controller)
            controller = controller == self ? status.st_uid : GD_NOBODY;
    }
    return controller;
}

char *gd_cache_folder(const char *name)
{
    const char *cache = g_get_user_cache_dir();
    g_autofree char *parent = g_path_get_dirname(cache);
    g_autofree char *existing =
        realpath(g_file_test(cache, G_FILE_TEST_EXISTS) ? cache : parent, NULL);
    g_autofree char *folder = g_build_filename(cache, "ghcdebug", name, NULL);
    if (!existing || gd_path_controller(existing) != geteuid() ||
        g_mkdir_with_parents(folder, 0700) != 0)
        return NULL;
    g_autofree char *real = realpath(folder, NULL);
    return real && gd_path_controller(real) == geteuid() ? g_steal_pointer(&real) : NULL;
}
