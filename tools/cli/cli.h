/* What all commands share: options, opening a target, signals, messages and exit statuses. */
#ifndef CLI_H
#define CLI_H

#include <ghcdebug.h>
#include <glib.h>
#include <stdio.h>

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
    struct ghcdebug_target_opts opts; /* With Ctrl-C and SIGTERM as `cancel`. */
    struct cli_target targets[2];
    size_t target_count;
    char **words; /* The arguments after the targets, up to NULL. */
    bool json;    /* Under CLI_REPORTS: --format json. */
    FILE *out;    /* Standard output, or standard error when that is the launched command's. */
};

enum cli_trait {
    CLI_REPORTS = 1,      /* Takes --format table|json. */
    CLI_TAKES_WORDS = 2,  /* Arguments may follow the targets. */
    CLI_PROCESS_ONLY = 4, /* Its help names no target but --pid and a command. */
};

struct cli_command {
    const char *name;
    const char *arguments; /* "TARGET [LATER]" */
    const char *summary;   /* One line. */
    const char *examples;  /* The end of --help. */
    /* Its own options, or NULL. Use G_OPTION_ARG_FILENAME for text, which takes any bytes. */
    const GOptionEntry *options;
    unsigned least_targets, most_targets; /* With any, it takes the options of a target. */
    unsigned traits;                      /* cli_trait bits. */
    int (*run)(struct cli *cli);          /* Returns the exit status. */
};

/* `CLI_COMMAND(45) = {...};` adds a command. Help, man pages and completion list them by `rank`. */
#define CLI_COMMAND(rank)                                                                          \
    static const struct cli_command this_command;                                                  \
    __attribute__((constructor(1000 + (rank)))) static void add_this_command(void)                 \
    {                                                                                              \
        cli_add_command(&this_command);                                                            \
    }                                                                                              \
    static const struct cli_command this_command
void cli_add_command(const struct cli_command *command);

int cli_run_command(const struct cli_command *command, const char *invoked_as, int argc,
                    char **argv);

struct ghcdebug_error *cli_open(struct cli *cli, size_t index, struct ghcdebug_target **out);
/* Closes a target, after waiting for it if it was launched. Returns the status to exit with: that
 * of a command that failed, or else `status`. */
int cli_close(struct ghcdebug_target *target, int status);

/* Opens and freezes the first target, calls `report`, and closes both. Returns the exit status. */
typedef struct ghcdebug_error *cli_heap_fn(struct cli *cli, struct ghcdebug_heap *heap);
int cli_with_heap(struct cli *cli, cli_heap_fn *report);

/* One line on standard error, after the program's name. */
void cli_say(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Says and frees the error, and returns its exit status. For NULL, just returns CLI_DONE. */
int cli_fail(struct ghcdebug_error *err);
/* Says what is wrong, points to --help, and returns CLI_USAGE. */
int cli_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Erases the progress line, before other output. */
void cli_clear_progress(void);
/* The target's `progress` and `notice`. */
void cli_show_progress(void *context, const char *phase, uint64_t done, uint64_t total);
void cli_show_notice(void *context, const char *message);
/* Sets the name that messages begin with, such as "ghcdebug leaks". */
void cli_set_name(const char *name);

/* Our flag for an option that a message of the library names. */
const char *cli_option_name(const char *name);

/* Prints the JSON that the library made, as one line, and releases it. */
void cli_put_result(struct cli *cli, char *json);
/* Writes untrusted text, made safe for a terminal. */
void cli_put_text(FILE *out, const char *text);

/* Each leaves `*out` alone if `text` is NULL. Errors name the option. */
struct ghcdebug_error *cli_parse_seconds(const char *option, const char *text, uint64_t *out_ms);
struct ghcdebug_error *cli_parse_count(const char *option, const char *text, uint64_t least,
                                       uint64_t *out);
struct ghcdebug_error *cli_parse_size(const char *option, const char *text, uint64_t *out);
/* An error with the code GHCDEBUG_ERR_USAGE. */
struct ghcdebug_error *cli_usage_error(const char *format, ...) G_GNUC_PRINTF(1, 2);

#define CLI_TRY(call)                                                                              \
    do {                                                                                           \
        struct ghcdebug_error *cli_failure = (call);                                               \
        if (cli_failure)                                                                           \
            return cli_failure;                                                                    \
    } while (0)

#endif
