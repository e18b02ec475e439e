#include "source/elf_file.h"

#include "base/file.h"

#include <gelf.h>

#define MOST_SECTIONS 4096
#define MOST_NOTE_BYTES 4096
#define MOST_SYMBOLS (UINT64_C(1) << 26)
#define SYMBOLS_PER_READ 16384
#define USUAL_NAME_BYTES 256

const struct gd_arch *gd_elf_arch(const Elf64_Ehdr *header)
{
    bool fits = memcmp(header->e_ident, ELFMAG "\2\1", SELFMAG + 2) == 0 &&
                header->e_phentsize == sizeof(Elf64_Phdr);
    return fits ? gd_arch_of_elf(header->e_machine) : NULL;
}

Elf *gd_elf_open(int fd)
{
    elf_version(EV_CURRENT);
    return elf_begin(fd, ELF_C_READ, NULL);
}

static Elf *open_bytes(void *bytes, size_t size)
{
    elf_version(EV_CURRENT);
    /* An archive is no module, and the rest of this file takes words as they are. */
    return size >= sizeof(Elf64_Ehdr) && memcmp(bytes, ELFMAG "\2\1", SELFMAG + 2) == 0
               ? elf_memory(bytes, size)
               : NULL;
}

void gd_elf_notes(Elf *elf, const Elf64_Phdr *segment,
                  void (*each)(void *context, const struct gd_elf_note *note), void *context)
{
    Elf_Data *data =
        elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name, body; data && (at = gelf_getnote(data, at, &note, &name, &body));) {
        const uint8_t *bytes = data->d_buf;
        if (memchr(bytes + name, 0, note.n_namesz))
            each(context, &(struct gd_elf_note){(const char *)bytes + name, note.n_type,
                                                bytes + body, note.n_descsz});
    }
}

static void take_build_id(void *context, const struct gd_elf_note *note)
{
    struct gd_elf_head *head = context;
    if (strcmp(note->owner, "GNU") != 0 || note->type != NT_GNU_BUILD_ID ||
        2 * note->size >= sizeof head->build_id)
        return;
    for (size_t i = 0; i < note->size; i++)
        g_snprintf(head->build_id + 2 * i, 3, "%02x", note->bytes[i]);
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

bool gd_parse_elf_head(uint8_t *page, size_t size, struct gd_elf_head *out)
{
    g_autoptr(Elf) elf = open_bytes(page, size);
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || !gd_elf_arch(&header) ||
        (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return false;
    *out = (struct gd_elf_head){.arch = gd_elf_arch(&header)};
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr part;
        if (!gelf_getphdr(elf, i, &part) ||
            (part.p_type == PT_LOAD && part.p_memsz && !add_load(out, &part)))
            return false;
        if (part.p_type == PT_NOTE)
            gd_elf_notes(elf, &part, take_build_id, out);
    }
    return out->load_count > 0;
}

void gd_complete_build_id(int fd, struct gd_elf_head *head)
{
    g_autoptr(Elf) elf = *head->build_id ? NULL : gd_elf_open(fd);
    GElf_Phdr part;
    for (int i = 0; i < MOST_SECTIONS && gelf_getphdr(elf, i, &part); i++) {
        if (part.p_type == PT_NOTE && part.p_filesz <= MOST_NOTE_BYTES)
            gd_elf_notes(elf, &part, take_build_id, head);
    }
}

bool gd_same_elf(const struct gd_elf_head *a, const struct gd_elf_head *b)
{
    return a->load_count == b->load_count && strcmp(a->build_id, b->build_id) == 0 &&
           memcmp(a->loads, b->loads, a->load_count * sizeof *a->loads) == 0;
}

static struct ghcdebug_error *read_file(struct gd_elf_file file, uint64_t offset, void *into,
                                        size_t size, size_t *got)
{
    *got = 0;
    if (offset >= GD_ADDRESS_LIMIT)
        return NULL;
    if (!file.source) {
        ssize_t count = gd_read_at(file.fd, offset, into, size);
        *got = count < 0 ? 0 : (size_t)count;
        return NULL;
    }
    struct gd_read read = {.address = offset, .size = size, .into = into};
    size_t index = file.module - file.source->modules;
    GD_TRY(gd_check_cancel(file.source->env));
    struct ghcdebug_error *err = file.source->ops->read_module(file.source, index, &read);
    enum ghcdebug_code code = ghcdebug_error_code(err);
    if (code == GHCDEBUG_OK)
        *got = read.got;
    else if (code == GHCDEBUG_ERR_NOT_FOUND || code == GHCDEBUG_ERR_PERMISSION ||
             code == GHCDEBUG_ERR_MISSING)
        g_clear_pointer(&err, ghcdebug_error_free);
    return err;
}

/* libelf wants a whole file at hand, and whole sections in memory. A module may be large and on
 * another host, so it is given only the headers, and the symbols are read in pieces. */
struct headers {
    Elf64_Ehdr file;
    Elf64_Shdr sections[MOST_SECTIONS];
};

/* `*out` stays NULL if the file is not ELF. */
static struct ghcdebug_error *open_headers(struct gd_elf_file file, struct headers *headers,
                                           Elf **out)
{
    size_t got;
    Elf64_Ehdr *header = &headers->file;
    GD_TRY(read_file(file, 0, header, sizeof *header, &got));
    if (got < sizeof *header)
        return NULL;
    GD_TRY(read_file(file, header->e_shoff, headers->sections,
                     MIN(header->e_shnum, MOST_SECTIONS) * sizeof(Elf64_Shdr), &got));
    header->e_shoff = sizeof *header;
    header->e_shnum = (Elf64_Half)(got / sizeof(Elf64_Shdr));
    *out = open_bytes(headers, sizeof *header + got);
    return NULL;
}

static const Elf64_Shdr *section_at(Elf *elf, size_t index)
{
    return elf64_getshdr(elf_getscn(elf, index));
}

/* .symtab repeats all of .dynsym, which is what stripping leaves. */
static const Elf64_Shdr *find_symbol_table(Elf *elf)
{
    const Elf64_Shdr *table = NULL, *section;
    for (size_t i = 0; (section = section_at(elf, i)); i++) {
        if (section->sh_type == SHT_SYMTAB || (section->sh_type == SHT_DYNSYM && !table))
            table = section;
    }
    return table;
}

/* The section holds a name, padding, and a checksum. */
static struct ghcdebug_error *read_link(struct gd_elf_file file, const Elf64_Shdr *section,
                                        struct gd_stripping *out)
{
    char bytes[sizeof out->link + sizeof out->checksum];
    size_t got;
    GD_TRY(read_file(file, section->sh_offset, bytes, MIN(section->sh_size, sizeof bytes), &got));
    size_t room = got - MIN(got, sizeof out->checksum);
    if (got == section->sh_size && memchr(bytes, 0, room) && !strchr(bytes, '/')) {
        g_strlcpy(out->link, bytes, sizeof out->link);
        memcpy(&out->checksum, bytes + room, sizeof out->checksum);
    }
    return NULL;
}

struct ghcdebug_error *gd_elf_stripping(struct gd_elf_file file, struct gd_stripping *out)
{
    g_autofree struct headers *headers = g_new(struct headers, 1);
    g_autoptr(Elf) elf = NULL;
    GD_TRY(open_headers(file, headers, &elf));
    const Elf64_Shdr *table = find_symbol_table(elf), *section;
    *out = (struct gd_stripping){.has_symbols = table && table->sh_type == SHT_SYMTAB};
    const Elf64_Shdr *names = elf ? section_at(elf, headers->file.e_shstrndx) : NULL;
    for (size_t i = 0; names && !out->has_symbols && (section = section_at(elf, i)); i++) {
        char name[GD_MOST_NAME_BYTES];
        if (section->sh_type != SHT_PROGBITS || section->sh_flags)
            continue;
        GD_TRY(gd_elf_name(file, names->sh_offset + section->sh_name, name));
        if (strcmp(name, ".gnu_debuglink") == 0)
            return read_link(file, section, out);
    }
    return NULL;
}

static struct ghcdebug_error *offer(Elf *elf, const Elf64_Sym *symbol, const Elf64_Shdr *strings,
                                    gd_elf_symbol_fn *each, void *context)
{
    unsigned type = ELF64_ST_TYPE(symbol->st_info);
    if ((type != STT_FUNC && type != STT_OBJECT && type != STT_NOTYPE) ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_ABS || !symbol->st_name ||
        symbol->st_name >= strings->sh_size)
        return NULL;
    const Elf64_Shdr *home = type == STT_OBJECT ? section_at(elf, symbol->st_shndx) : NULL;
    return each(context, &(struct gd_elf_symbol){symbol->st_value, symbol->st_size,
                                                 strings->sh_offset + symbol->st_name,
                                                 home && home->sh_type == SHT_NOBITS});
}

/* On aarch64, "$x" and "$d" mark each change between code and data, and so every info table. GNU ld
 * stores each of the two names once, and other names come in order. */
struct marks {
    uint64_t known[2];
    uint64_t start; /* Of `names` in the file. */
    size_t size;
    char names[64 * GD_KIB];
};

static struct ghcdebug_error *check_mark(struct gd_elf_file file, struct marks *marks,
                                         uint64_t name, bool *is_mark)
{
    *is_mark = name == marks->known[0] || name == marks->known[1];
    if (*is_mark)
        return NULL;
    if (marks->size < 2 || name - marks->start > marks->size - 2) {
        marks->start = name;
        GD_TRY(read_file(file, name, marks->names, sizeof marks->names, &marks->size));
    }
    const char *text = marks->names + (name - marks->start);
    *is_mark = marks->size >= 2 && text[0] == '$' && (text[1] == 'x' || text[1] == 'd');
    if (*is_mark)
        marks->known[text[1] == 'x'] = name;
    return NULL;
}

struct ghcdebug_error *gd_elf_symbols(struct gd_elf_file file, gd_elf_symbol_fn *each,
                                      void *context)
{
    g_autofree struct headers *headers = g_new(struct headers, 1);
    g_autofree Elf64_Sym *symbols = g_new(Elf64_Sym, SYMBOLS_PER_READ);
    g_autofree struct marks *marks = g_new0(struct marks, 1);
    g_autoptr(Elf) elf = NULL;
    GD_TRY(open_headers(file, headers, &elf));
    const Elf64_Shdr *table = find_symbol_table(elf);
    const Elf64_Shdr *strings = table ? section_at(elf, table->sh_link) : NULL;
    uint64_t total = strings ? MIN(table->sh_size / sizeof *symbols, MOST_SYMBOLS) : 0;
    size_t got = sizeof *symbols;
    for (uint64_t done = 0; done < total && got >= sizeof *symbols; done += got / sizeof *symbols) {
        GD_TRY(read_file(file, table->sh_offset + done * sizeof *symbols, symbols,
                         MIN(total - done, SYMBOLS_PER_READ) * sizeof *symbols, &got));
        for (size_t i = 0; i < got / sizeof *symbols; i++) {
            bool is_mark = false;
            if (headers->file.e_machine == EM_AARCH64 &&
                symbols[i].st_info == ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE))
                GD_TRY(check_mark(file, marks, strings->sh_offset + symbols[i].st_name, &is_mark));
            if (!is_mark)
                GD_TRY(offer(elf, &symbols[i], strings, each, context));
        }
    }
    return NULL;
}

struct ghcdebug_error *gd_elf_name(struct gd_elf_file file, uint64_t offset,
                                   char name[GD_MOST_NAME_BYTES])
{
    size_t got;
    GD_TRY(read_file(file, offset, name, USUAL_NAME_BYTES, &got));
    if (got == USUAL_NAME_BYTES && !memchr(name, 0, got))
        GD_TRY(read_file(file, offset, name, GD_MOST_NAME_BYTES - 1, &got));
    name[got] = 0;
    return NULL;
}
