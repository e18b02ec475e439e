#ifndef CLI_QUERY_PROMPT_H
#define CLI_QUERY_PROMPT_H

#include "cli.h"

/* Reads statements from the terminal and answers them, until the end of input. */
void cli_prompt(struct cli *cli, struct ghcdebug_query *query, const char *format);

#endif
