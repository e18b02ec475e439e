/* What all commands share: options, opening a target, signals, messages and exit statuses. */
#ifndef CLI_H
#define CLI_H

#include <ghcdebug.h>
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

/* So that `g_autoptr(ghcdebug_graph) graph = NULL;` is freed at the end of its block. */
#define CLI_OWNED(type)                                                                            \
    typedef struct type type;                                                                      \
    G_DEFINE_AUTOPTR_CLEANUP_FUNC(type, type##_free)
CLI_OWNED(ghcdebug_dominators)
CLI_OWNED(ghcdebug_graph)
CLI_OWNED(ghcdebug_members)
CLI_OWNED(ghcdebug_retainers)

enum cli_status {
    CLI_DONE = 0,
    CLI_FAILED = 1,
    CLI_USAGE = 2,
    CLI_OVER_BUDGET = 3
};

/* Where a heap is to come from: a name, a pid or a command. */
struct cli_target {
    const char *name;
    int64_t pid;
    const char *const *command;
};

/* A command's arguments, parsed. */
struct cli {
    const struct cli_command *command;
    struct ghcdebug_target_opts opts; /* With Ctrl-C and SIGTERM as `cancel`. */
    struct cli_target targets[2];
    size_t target_count;
    char **words; /* The arguments after the targets, up to NULL. */
    bool json;    /* Under CLI_REPORTS: --format json. */
    /* The files that it is to write, up to NULL, or NULL. cli_open refuses a wrong one. */
    const char *const *outputs;
    FILE *out; /* Standard output, or standard error when that is the launched command's. */
};

/* Set one of the destinations, which tells what the option takes. Without the option it is left
 * alone. No number that is given is 0, so that 0 can mean the default, as it does in the library.
 */
struct cli_option {
    const char *name, *help;
    const char *argument; /* What --help calls it. NULL for a switch. */
    char letter;
    const char *choices; /* "a (the default), b or c", which follows the help. It may end in
                            "{census}", "{stacks}" or "{export}": the library's formats. */
    bool *is_set;
    uint64_t *flags, bit;
    uint64_t *count, *size, *ms, *address;
    const char **text; /* Any bytes. */
    char ***texts;     /* Of an option that may be repeated. */
    uint64_t most;     /* The largest `count`, or 0 for any. */
};

enum cli_trait {
    CLI_REPORTS = 1,      /* Takes --format table|json. */
    CLI_TAKES_WORDS = 2,  /* Arguments may follow the targets. */
    CLI_PROCESS_ONLY = 4, /* Its help names no target but --pid and a command. */
    CLI_NO_TARGET = 8,    /* Otherwise it needs one, and takes the options of a target. */
    CLI_TWO_TARGETS = 16, /* It may have a second. */
};

typedef struct ghcdebug_error *cli_heap_fn(struct cli *cli, struct ghcdebug_heap *heap);

struct cli_command {
    const char *name;
    const char *arguments;            /* "TARGET [LATER]" */
    const char *summary;              /* One line. */
    const char *examples;             /* The end of --help. */
    const struct cli_option *options; /* Its own, up to one with no name, or NULL. */
    unsigned traits;                  /* cli_trait bits. */
    struct ghcdebug_error *(*prepare)(struct cli *cli); /* Before any target is touched, or NULL. */
    /* One of these does the work: on the target's heap, on its graph, or in its own way. */
    cli_heap_fn *on_heap;
    struct ghcdebug_error *(*on_graph)(struct cli *cli, struct ghcdebug_graph *graph);
    int (*run)(struct cli *cli); /* Returns the exit status. */
};

/* `CLI_COMMAND(45) = {...};` adds a command. Help, man pages and completion list them by `rank`. */
#define CLI_COMMAND(rank)                                                                          \
    static const struct cli_command this_command;                                                  \
    __attribute__((constructor(1000 + (rank)))) static void add_this_command(void)                 \
    {                                                                                              \
        cli_commands = g_slist_append(cli_commands, (void *)&this_command);                        \
    }                                                                                              \
    static const struct cli_command this_command
extern GSList *cli_commands;

const struct cli_command *cli_find_command(const char *name);
/* What its help is made of. The options are its own, and then those that its traits bring. */
GPtrArray *cli_options_of(const struct cli_command *command);
const char *cli_target_help(const struct cli_command *command);
const char *cli_option_choices(const struct cli_option *option);
const char *cli_option_help(const struct cli_option *option);

int cli_run_command(const struct cli_command *command, int argc, char **argv);

struct ghcdebug_error *cli_open(struct cli *cli, size_t index, struct ghcdebug_target **out);
/* Closes a target, after waiting for it if it was launched. Returns the status to exit with: that
 * of a command that failed, or else `status`. */
int cli_close(struct ghcdebug_target *target, int status);

/* Opens and freezes the first target, calls `report`, and closes both. Returns the exit status. */
int cli_with_heap(struct cli *cli, cli_heap_fn *report);
/* Lets the program go, and builds the heap's graph. */
struct ghcdebug_error *cli_graph_of(struct ghcdebug_heap *heap, struct ghcdebug_graph **out);

/* One line on standard error, after the program's name. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Says and frees the error, and returns its exit status. For NULL, just returns CLI_DONE. */
int cli_fail(struct ghcdebug_error *err);
/* Says what is wrong, points to --help, and returns CLI_USAGE. */
int cli_misused(struct ghcdebug_error *err);
#define cli_usage(...) cli_misused(cli_usage_error(__VA_ARGS__))
/* Erases the progress line, before other output. */
void cli_clear_progress(void);
/* The target's `progress` and `notice`. */
void cli_show_progress(void *context, const char *phase, uint64_t done, uint64_t total);
void cli_show_notice(void *context, const char *message);

/* Our flag for an option that a message of the library names. */
const char *cli_option_name(const char *name);

/* Prints the JSON that the library made, as one line, and releases it. */
void cli_put_result(struct cli *cli, char *json);
/* Evaluates one of the two, as --format says: the JSON to print, or a call that prints a table. */
#define CLI_REPORT(cli, to_json, print_table)                                                      \
    (cli_clear_progress(), (cli)->json ? cli_put_result(cli, to_json) : (print_table))
/* Makes all of it safe for a terminal, so arguments may be untrusted. It may end in a newline. */
void cli_print(FILE *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
#define CLI_SIZE(bytes) (ghcdebug_format_size((int64_t)(bytes)).text)
#define CLI_COUNT(number) (ghcdebug_format_count((int64_t)(number)).text)

/* Puts the number that `text` gives in the option's destination. Errors call it `name`. */
struct ghcdebug_error *cli_read_number(const char *name, const struct cli_option *option,
                                       const char *text);

struct ghcdebug_error *cli_error(enum ghcdebug_code code, const char *format, ...)
    G_GNUC_PRINTF(2, 3);
#define cli_usage_error(...) cli_error(GHCDEBUG_ERR_USAGE, __VA_ARGS__)
/* A usage error that puts the option's name before the message of `cause`, which it frees. NULL
 * for NULL. */
struct ghcdebug_error *cli_blame(const char *option, struct ghcdebug_error *cause);

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        struct ghcdebug_error *cli_failure = (call);                                               \
        if (cli_failure)                                                                           \
            return cli_failure;                                                                    \
    } while (0)

#endif
