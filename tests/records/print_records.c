/* print_records PID|FILE [TYPES] prints each constructor that a stable pointer holds, with the
 * value found at the place of each field. With GHCDEBUG_EVERY_RECORD set, it lists those of the
 * whole heap instead, each after "known" or "unknown". */
#include "base/cursor.h"
#include "haskell/records/records.h"

#include <ghcdebug.h>
#include <inttypes.h>
#include <stdio.h>

struct object {
    struct ghcdebug_reader *reader;
    struct ghcdebug_closure closure;
    uint8_t payload[1024];
};

static void must(struct ghcdebug_error *err)
{
    if (err) {
        fprintf(stderr, "%s\n", ghcdebug_error_message(err));
        _Exit(1);
    }
}

static void load(struct object *object, uint64_t pointer)
{
    uint64_t address, size;
    must(ghcdebug_read_value(object->reader, pointer, &object->closure));
    must(ghcdebug_closure_payload(object->reader, &object->closure, &address, &size));
    if (size)
        must(ghcdebug_read_bytes(object->reader, address, object->payload,
                                 MIN(size, sizeof object->payload)));
}

/* A boxed Int is its number, and anything else its constructor or closure type. */
static void print_pointer(const struct object *object, uint32_t index)
{
    struct object target = {.reader = object->reader};
    uint64_t pointer;
    must(ghcdebug_closure_field(object->reader, &object->closure, index, &pointer));
    load(&target, pointer);
    const char *key = target.closure.info->key;
    if (g_str_has_suffix(key, ".I#"))
        printf("*%" PRId64, (int64_t)gd_load64(target.payload));
    else
        printf("*%.7s", strchr(key, '.') ? strrchr(key, '.') + 1 : key);
}

static void print_record(const struct object *object, const struct gd_record *record);

static void print_value(const struct object *object, const struct gd_field *field)
{
    union {
        uint64_t word;
        float narrow;
        double wide;
    } number = {0};
    memcpy(&number, object->payload + field->offset, MIN(field->width, sizeof number));
    unsigned spare = 64 - 8 * field->width;
    switch (field->form) {
    case GD_FIELD_POINTER:
        print_pointer(object, field->pointer);
        break;
    case GD_FIELD_INT:
        printf("%" PRId64, (int64_t)(number.word << spare) >> spare);
        break;
    case GD_FIELD_WORD:
        printf("%" PRIu64 "u", number.word);
        break;
    case GD_FIELD_CHAR:
        printf("'%c'", (char)number.word);
        break;
    case GD_FIELD_FLOAT:
        printf("%g", field->width == sizeof(float) ? (double)number.narrow : number.wide);
        break;
    case GD_FIELD_ADDRESS:
        printf("0x%" PRIx64, number.word);
        break;
    case GD_FIELD_UNPACKED:
        print_record(object, field->inner);
        break;
    case GD_FIELD_SUM:
        print_record(object, gd_field_alternative(field, object->payload));
        break;
    }
}

static void print_record(const struct object *object, const struct gd_record *record)
{
    printf("%s{", record ? record->name : "?");
    for (uint32_t i = 0; record && i < record->field_count; i++) {
        const struct gd_field *field = &record->fields[i];
        printf("%s%s%s", i ? " " : "", field->name ? field->name : "", field->name ? "=" : "");
        print_value(object, field);
    }
    printf("}");
}

/* KEY, the value, the names of its pointers, and the types and keys of its fields. */
static bool print_root(void *heap, const struct ghcdebug_root *root)
{
    struct object object = {.reader = ghcdebug_heap_reader(heap)};
    if (root->kind != GHCDEBUG_ROOT_STABLE_POINTER)
        return true;
    load(&object, root->address);
    const struct ghcdebug_info *info = object.closure.info;
    if (!strchr(info->key, ':') || object.closure.flags & GHCDEBUG_CLOSURE_STATIC)
        return true;
    const struct gd_record *record = gd_record_of(heap, info);
    printf("%s\t", info->key);
    print_record(&object, record);
    g_autoptr(GString) names = g_string_new("\t");
    for (uint32_t i = 0; i < info->pointers; i++)
        gd_append_field_name(g_string_append(names, i ? ";" : ""), heap, info, i);
    printf("%s\t", names->str);
    for (uint32_t i = 0; record && i < record->field_count; i++)
        printf("%s%s@%s", i ? ";" : "", record->fields[i].type,
               record->fields[i].inner ? record->fields[i].inner->key : "");
    printf("\n");
    return true;
}

static void list_every_record(struct ghcdebug_heap *heap)
{
    struct ghcdebug_census *census;
    must(ghcdebug_heap_census(heap, NULL, &census));
    ghcdebug_census_free(census);
    for (uint32_t i = 0; i < gd_heap_info_count(heap); i++) {
        const struct gd_info *info = gd_heap_info_at(heap, i);
        if (info->constructor)
            printf("%s %s\n", gd_record_of(heap, &info->public) ? "known" : "unknown",
                   info->public.key);
    }
}

static void say(void *context, const char *message)
{
    (void)context;
    fprintf(stderr, "%s\n", message);
}

int main(int argc, char **argv)
{
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts, .notice = say, .types = argc > 2 ? argv[2] : NULL};
    struct ghcdebug_target *target;
    struct ghcdebug_heap *heap;
    int64_t pid = strtoll(argv[1], NULL, 10);
    must(pid ? ghcdebug_target_open_pid(pid, &opts, &target)
             : ghcdebug_target_open(argv[1], &opts, &target));
    must(ghcdebug_target_freeze(target, &heap));
    if (getenv("GHCDEBUG_EVERY_RECORD"))
        list_every_record(heap);
    else
        must(ghcdebug_heap_roots(heap, print_root, heap));
    ghcdebug_heap_close(heap);
    ghcdebug_target_close(target);
    return 0;
}
