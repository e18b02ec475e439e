#include "rts/arch.h"

#include <glib.h>

static const struct gd_arch *const known[] = {&gd_x86_64, &gd_aarch64};

const struct gd_arch *gd_arch_of_elf(uint16_t machine)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (known[i]->elf_machine == machine)
            return known[i];
    }
    return NULL;
}

const char *gd_known_arch_name(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(known); i++) {
        if (g_strcmp0(known[i]->name, name) == 0)
            return known[i]->name;
    }
    return NULL;
}
