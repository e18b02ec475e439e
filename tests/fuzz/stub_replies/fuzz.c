/* The client's end: one whole conversation, in which the input is all that the stub says. */
#include "../fuzz.h"
#include "source/stub/stub.h"

#include <sys/socket.h>
#include <unistd.h>

#define LONGEST_INPUT 65536
/* The client may try to connect again. */
#define NOWHERE "/dev/null/socket"

static struct ghcdebug_error *take_root(void *context, const struct gd_root *root)
{
    (void)context;
    g_assert(root->kind >= GHCDEBUG_ROOT_THREAD && root->kind <= GHCDEBUG_ROOT_OTHER);
    return NULL;
}

static struct ghcdebug_error *take_block(void *end, const struct ghcdebug_block *block)
{
    g_assert(block->address >= *(uint64_t *)end);
    *(uint64_t *)end = block->address + block->size;
    return NULL;
}

static void read_bytes(struct gd_source *source)
{
    uint8_t first[8], second[24];
    struct gd_read reads[] = {{0x1000, sizeof first, first, 0}, {0x2000, sizeof second, second, 0}};
    ghcdebug_error_free(source->ops->read(source, reads, G_N_ELEMENTS(reads)));
    if (source->module_count > 0)
        ghcdebug_error_free(source->ops->read_module(source, 0, &reads[0]));
    g_assert(reads[0].got <= sizeof first && reads[1].got <= sizeof second);
}

static void use_heap(struct gd_source *source)
{
    struct gd_name name = {0};
    uint64_t end = 0;
    read_bytes(source);
    ghcdebug_error_free(source->ops->name(source, 0x400000, &name));
    ghcdebug_error_free(source->ops->roots(source, take_root, NULL));
    ghcdebug_error_free(source->ops->blocks(source, take_block, &end));
    ghcdebug_error_free(source->ops->release(source));
    source->ops->close(source);
    char *strings[] = {name.package, name.module, name.label, name.type, name.location};
    for (size_t i = 0; i < G_N_ELEMENTS(strings); i++)
        g_free(strings[i]);
}

static struct ghcdebug_error *converse(const struct gd_env *env, int fd)
{
    struct gd_connection *connection = NULL;
    struct gd_origin *origin = NULL;
    struct gd_source *source = NULL;
    GD_TRY(gd_connection_adopt(env, NOWHERE, fd, &connection));
    GD_TRY(gd_open_stub(env, NOWHERE, connection, &origin));
    struct ghcdebug_error *err = origin->ops->freeze(origin, &source);
    if (!err)
        use_heap(source);
    origin->ops->close(origin);
    return err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int ends[2];
    struct gd_env env;
    if (size > LONGEST_INPUT || socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        return 0;
    g_assert_true(write(ends[0], data, size) == (ssize_t)size);
    shutdown(ends[0], SHUT_WR);
    g_assert_null(gd_env_init(&env, &(struct ghcdebug_target_opts){
                                        .size = sizeof(struct ghcdebug_target_opts),
                                        .timeout_ms = 10,
                                    }));
    ghcdebug_error_free(converse(&env, ends[1]));
    gd_env_deinit(&env);
    close(ends[0]);
    return 0;
}
