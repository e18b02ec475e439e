#include "source/symbols/elf_table.h"

#include <glib.h>
#include <libelf.h>

#define MOST_SECTIONS 4096
#define MOST_SYMBOLS (UINT64_C(1) << 26)
#define SYMBOLS_PER_READ 16384
#define USUAL_NAME_BYTES 256

struct file {
    struct gd_source *source;
    const struct gd_module *module;
};

static struct ghcdebug_error *read_file(struct file file, uint64_t offset, void *into, size_t size,
                                        size_t *got)
{
    *got = 0;
    if (offset >= GD_ADDRESS_LIMIT)
        return NULL;
    struct gd_read read = {.address = offset, .size = size, .into = into};
    size_t index = file.module - file.source->modules;
    struct ghcdebug_error *err = file.source->ops->read_module(file.source, index, &read);
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (code == GHCDEBUG_OK)
        *got = read.got;
    else if (code == GHCDEBUG_ERR_NOT_FOUND || code == GHCDEBUG_ERR_PERMISSION ||
             code == GHCDEBUG_ERR_MISSING)
        g_clear_pointer(&err, ghcdebug_error_free);
    return err;
}

/* Reads up to `*count` structures, and leaves in it how many there were. libelf only translates
 * them: its own reading would want the whole file at hand, and whole sections in memory. */
static struct ghcdebug_error *read_structs(struct file file, uint64_t offset, Elf_Type type,
                                           void *into, size_t *count)
{
    size_t size = elf64_fsize(type, 1, EV_CURRENT), got;
    GD_TRY(read_file(file, offset, into, *count * size, &got));
    Elf_Data data = {
        .d_buf = into, .d_type = type, .d_version = EV_CURRENT, .d_size = got - got % size};
    *count = elf64_xlatetom(&data, &data, ELFDATA2LSB) ? got / size : 0;
    return NULL;
}

static bool is_code_or_data(const Elf64_Sym *symbol, const Elf64_Shdr *strings)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    return (type == STT_FUNC || type == STT_OBJECT || type == STT_NOTYPE) &&
           symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS && symbol->st_name != 0 &&
           symbol->st_name < strings->sh_size;
}

static struct ghcdebug_error *index_symbols(struct file file, const Elf64_Shdr *table,
                                            const Elf64_Shdr *strings, struct gd_sorted *into)
{
    g_autoptr(GArray) buffer = g_array_sized_new(FALSE, FALSE, sizeof(Elf64_Sym), SYMBOLS_PER_READ);
    Elf64_Sym *symbols = (void *)buffer->data;
    uint64_t total = MIN(table->sh_size / sizeof *symbols, MOST_SYMBOLS);
    size_t count = 1;
    for (uint64_t done = 0; done < total && count; done += count) {
        count = MIN(total - done, SYMBOLS_PER_READ);
        GD_TRY(gd_check_cancel(file.source->env));
        GD_TRY(read_structs(file, table->sh_offset + done * sizeof *symbols, ELF_T_SYM, symbols,
                            &count));
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
            struct gd_record record = {symbol->st_value + file.module->bias, symbol->st_size,
                                       strings->sh_offset + symbol->st_name};
            if (is_code_or_data(symbol, strings))
                GD_TRY(gd_sorted_add(into, record));
        }
    }
    return NULL;
}

static const Elf64_Shdr *find_section(const Elf64_Shdr *sections, size_t count, uint32_t type)
{
    for (size_t i = 0; i < count; i++)
        if (sections[i].sh_type == type && sections[i].sh_link < count)
            return &sections[i];
    return NULL;
}

struct ghcdebug_error *gd_elf_index(struct gd_source *source, const struct gd_module *module,
                                    struct gd_sorted *into)
{
    if (!source->ops->read_module || elf_version(EV_CURRENT) == EV_NONE)
        return NULL;
    struct file file = {source, module};
    Elf64_Ehdr header;
    size_t count = 1;
    GD_TRY(read_structs(file, 0, ELF_T_EHDR, &header, &count));
    if (!count || memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
        header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_shentsize != sizeof(Elf64_Shdr) || !header.e_shnum)
        return NULL;

    count = MIN(header.e_shnum, MOST_SECTIONS);
    g_autoptr(GArray) buffer = g_array_sized_new(FALSE, FALSE, sizeof(Elf64_Shdr), count);
    Elf64_Shdr *sections = (void *)buffer->data;
    GD_TRY(read_structs(file, header.e_shoff, ELF_T_SHDR, sections, &count));
    /* .symtab repeats all of .dynsym, which is what stripping leaves. */
    const Elf64_Shdr *table = find_section(sections, count, SHT_SYMTAB);
    if (!table)
        table = find_section(sections, count, SHT_DYNSYM);
    return table ? index_symbols(file, table, &sections[table->sh_link], into) : NULL;
}

struct ghcdebug_error *gd_elf_symbol_name(struct gd_source *source, const struct gd_module *module,
                                          const struct gd_record *symbol,
                                          char name[GD_MOST_NAME_BYTES])
{
    struct file file = {source, module};
    size_t got;
    GD_TRY(read_file(file, symbol->second, name, USUAL_NAME_BYTES, &got));
    if (got == USUAL_NAME_BYTES && !memchr(name, 0, got))
        GD_TRY(read_file(file, symbol->second, name, GD_MOST_NAME_BYTES - 1, &got));
    name[got] = 0;
    return NULL;
}
