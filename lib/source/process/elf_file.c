#include "source/process/elf_file.h"

#include "base/cursor.h"
#include "base/file.h"

#define MOST_NAME_BYTES 64
#define SYMBOLS_AT_ONCE 4096

bool gd_is_x86_64_elf(const Elf64_Ehdr *header)
{
    return memcmp(header->e_ident, ELFMAG, SELFMAG) == 0 &&
           header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_machine == EM_X86_64 &&
           header->e_phentsize == sizeof(Elf64_Phdr);
}

static const uint8_t *take_padded(struct gd_cursor *cursor, uint64_t size)
{
    const uint8_t *bytes = gd_take(cursor, size);
    gd_take(cursor, MIN(-size % 4, cursor->left));
    return bytes;
}

bool gd_take_note(struct gd_cursor *cursor, struct gd_elf_note *out)
{
    out->owner_size = gd_take_le(cursor, 4);
    out->size = gd_take_le(cursor, 4);
    out->type = (uint32_t)gd_take_le(cursor, 4);
    out->owner = (const char *)take_padded(cursor, out->owner_size);
    out->bytes = take_padded(cursor, out->size);
    return !cursor->overrun;
}

bool gd_note_is(const struct gd_elf_note *note, const char *owner, uint32_t type)
{
    return note->type == type && note->owner_size == strlen(owner) + 1 &&
           memcmp(note->owner, owner, note->owner_size) == 0;
}

static void find_build_id(struct gd_cursor notes, struct gd_elf_head *head)
{
    for (struct gd_elf_note note; gd_take_note(&notes, &note);) {
        if (!gd_note_is(&note, "GNU", NT_GNU_BUILD_ID) || 2 * note.size >= sizeof head->build_id)
            continue;
        for (size_t i = 0; i < note.size; i++)
            g_snprintf(head->build_id + 2 * i, 3, "%02x", note.bytes[i]);
    }
}

static bool add_load(struct gd_elf_head *head, const Elf64_Phdr *load)
{
    const Elf64_Phdr *last = head->load_count ? &head->loads[head->load_count - 1] : NULL;
    if (head->load_count == GD_MOST_ELF_LOADS || load->p_filesz > load->p_memsz ||
        (load->p_vaddr | load->p_memsz | load->p_offset) >= GD_ADDRESS_LIMIT ||
        load->p_vaddr % GD_BLOCK != load->p_offset % GD_BLOCK ||
        (last && load->p_vaddr < last->p_vaddr + last->p_memsz))
        return false;
    head->loads[head->load_count++] = *load;
    return true;
}

bool gd_parse_elf_head(const uint8_t *page, size_t size, struct gd_elf_head *out)
{
    Elf64_Ehdr header;
    if (size < sizeof header)
        return false;
    memcpy(&header, page, sizeof header);
    if (!gd_is_x86_64_elf(&header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN) ||
        header.e_phoff > size || header.e_phnum > (size - header.e_phoff) / sizeof(Elf64_Phdr))
        return false;
    memset(out, 0, sizeof *out);
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr part;
        memcpy(&part, page + header.e_phoff + i * sizeof part, sizeof part);
        if (part.p_type == PT_LOAD && part.p_memsz && !add_load(out, &part))
            return false;
        if (part.p_type == PT_NOTE && part.p_offset < size)
            find_build_id((struct gd_cursor){page + part.p_offset,
                                             MIN(part.p_filesz, size - part.p_offset), false},
                          out);
    }
    return out->load_count > 0;
}

bool gd_same_elf(const struct gd_elf_head *a, const struct gd_elf_head *b)
{
    return a->load_count == b->load_count && strcmp(a->build_id, b->build_id) == 0 &&
           memcmp(a->loads, b->loads, a->load_count * sizeof *a->loads) == 0;
}

static bool read_section(int fd, const Elf64_Ehdr *header, uint32_t index, Elf64_Shdr *out)
{
    return index < header->e_shnum &&
           gd_read_at(fd, header->e_shoff + index * sizeof *out, out, sizeof *out) == sizeof *out;
}

struct lookup {
    int fd;
    const char *const *names;
    size_t count;
    uint64_t *values;
    uint64_t ambiguous; /* A bit for each name. */
};

static void match_symbol(struct lookup *lookup, const Elf64_Sym *symbol, const Elf64_Shdr *strings)
{
    char name[MOST_NAME_BYTES] = {0};
    gd_read_at(lookup->fd, strings->sh_offset + symbol->st_name, name, sizeof name - 1);
    for (size_t i = 0; i < lookup->count; i++) {
        if (strcmp(name, lookup->names[i]) != 0)
            continue;
        if (lookup->values[i] && lookup->values[i] != symbol->st_value)
            lookup->ambiguous |= UINT64_C(1) << i;
        lookup->values[i] = symbol->st_value;
    }
}

/* Only the names of symbols in .bss are read, which spares us all of the Haskell ones. */
static void search_table(struct lookup *lookup, const Elf64_Shdr *table, const Elf64_Shdr *strings,
                         uint32_t bss)
{
    g_autofree Elf64_Sym *symbols = g_new(Elf64_Sym, SYMBOLS_AT_ONCE);
    const size_t chunk = SYMBOLS_AT_ONCE * sizeof *symbols;
    for (uint64_t at = 0; at < table->sh_size; at += chunk) {
        ssize_t got =
            gd_read_at(lookup->fd, table->sh_offset + at, symbols, MIN(chunk, table->sh_size - at));
        if (got <= 0)
            return;
        for (size_t i = 0; i < (size_t)got / sizeof *symbols; i++) {
            if (symbols[i].st_shndx == bss && ELF64_ST_TYPE(symbols[i].st_info) == STT_OBJECT)
                match_symbol(lookup, &symbols[i], strings);
        }
    }
}

void gd_find_elf_variables(int fd, const char *const *names, size_t count, uint64_t *values)
{
    struct lookup lookup = {fd, names, count, values, 0};
    Elf64_Ehdr header;
    Elf64_Shdr section, strings, table = {0};
    uint32_t bss = 0;
    memset(values, 0, count * sizeof *values);
    if (gd_read_at(fd, 0, &header, sizeof header) != sizeof header)
        return;
    for (uint32_t i = 1; read_section(fd, &header, i, &section); i++) {
        if (section.sh_type == SHT_NOBITS && !(section.sh_flags & SHF_TLS) && !bss)
            bss = i;
        if (section.sh_type == SHT_SYMTAB || (section.sh_type == SHT_DYNSYM && !table.sh_type))
            table = section;
    }
    if (bss && table.sh_type && read_section(fd, &header, table.sh_link, &strings))
        search_table(&lookup, &table, &strings, bss);
    for (size_t i = 0; i < count; i++) {
        if (lookup.ambiguous >> i & 1)
            values[i] = 0;
    }
}
