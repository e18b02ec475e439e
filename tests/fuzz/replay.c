/* Runs a fuzz target once on each file of a folder. A fault shows as a crash. */
#include "fuzz.h"

#include <glib.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    g_autoptr(GDir) folder = argc == 2 ? g_dir_open(argv[1], 0, NULL) : NULL;
    int replayed = 0;
    for (const char *name; folder && (name = g_dir_read_name(folder)); replayed++) {
        g_autofree char *path = g_build_filename(argv[1], name, NULL);
        g_autofree char *bytes = NULL;
        gsize size;
        if (!g_file_get_contents(path, &bytes, &size, NULL))
            return 1;
        printf("%s\n", name);
        fflush(stdout);
        LLVMFuzzerTestOneInput((const uint8_t *)bytes, size);
    }
    return replayed ? 0 : 1;
}
