/* A client of the public API that obeys one command a line, and answers each with a line.
 *
 *   hold_heap SOCKET copy|hold */
#include <ghcdebug.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static struct ghcdebug_cancel *cancel;
static struct ghcdebug_target *target;
static struct ghcdebug_heap *heap;
static uint64_t answer;

static struct ghcdebug_error *count_accounts(void)
{
    struct ghcdebug_census *census = NULL;
    struct ghcdebug_error *err = ghcdebug_heap_census(heap, NULL, &census);
    if (err)
        return err;
    const struct ghcdebug_entry *entry = ghcdebug_census_find(census, "main:Main.Account");
    answer = entry ? (uint64_t)entry->stats.count : 0;
    ghcdebug_census_free(census);
    return NULL;
}

static bool count_root(void *kind, const struct ghcdebug_root *root)
{
    answer += root->kind == *(enum ghcdebug_root_kind *)kind;
    return true;
}

static struct ghcdebug_error *count_roots(enum ghcdebug_root_kind kind)
{
    return ghcdebug_heap_roots(heap, count_root, &kind);
}

static struct ghcdebug_error *obey(const char *command)
{
    if (strcmp(command, "freeze") == 0)
        return ghcdebug_target_freeze(target, &heap);
    if (strcmp(command, "accounts") == 0)
        return count_accounts();
    if (strcmp(command, "saved") == 0)
        return count_roots(GHCDEBUG_ROOT_SAVED);
    if (strcmp(command, "stable") == 0)
        return count_roots(GHCDEBUG_ROOT_STABLE_POINTER);
    if (strcmp(command, "detach") == 0)
        return ghcdebug_heap_detach(heap);
    if (strcmp(command, "wait") == 0)
        return ghcdebug_target_wait(target, UINT64_MAX);
    if (strcmp(command, "cancel") == 0) {
        ghcdebug_cancel_trigger(cancel);
    } else if (strcmp(command, "close") == 0) {
        ghcdebug_heap_close(heap);
        heap = NULL;
        ghcdebug_cancel_reset(cancel);
    }
    return NULL;
}

static void report(struct ghcdebug_error *err)
{
    if (err)
        printf("error %d: %s\n", ghcdebug_error_code(err), ghcdebug_error_message(err));
    else
        printf("%" PRIu64 "\n", answer);
    fflush(stdout);
    ghcdebug_error_free(err);
    answer = 0;
}

int main(int argc, char **argv)
{
    if (argc != 3 || ghcdebug_cancel_new(&cancel))
        return 2;
    struct ghcdebug_target_opts opts = {
        .size = sizeof opts,
        .flags = strcmp(argv[2], "hold") == 0 ? GHCDEBUG_TARGET_PAUSE : 0,
        .cancel = cancel,
    };
    report(ghcdebug_target_open(argv[1], &opts, &target));
    for (char command[32]; target && scanf("%31s", command) == 1;)
        report(obey(command));
    ghcdebug_heap_close(heap);
    ghcdebug_target_close(target);
    ghcdebug_cancel_free(cancel);
    return 0;
}
