/* What the commands share: options, output and exit statuses. */
#ifndef HONE_CLI_CLI_H
#define HONE_CLI_CLI_H

#include "analysis/rectify.h"
#include "api/handles.h"
#include "report/views.h"

enum { EXIT_DONE = 0, EXIT_FAILED = 1, EXIT_USAGE = 2 };

typedef struct {
    Arena arena;
    Store store;
    bool json;
    bool wants_help; /* the command has stopped at --help, and done nothing */
    Progress progress;
    Error error;
    /* The result. A command that fails may still have one. */
    Buffer text;
    bool text_to_stderr; /* stdout belongs to the program that was run */
    json_t *document;
    int child_status; /* passed on when it is not 0 */
} Cli;

/* Exactly one of the three targets is set. A list ends with an option that has no name. */
typedef struct {
    const char *name; /* "--use" */
    char letter;
    bool *flag;
    const char **value;
    Words *values;
} Option;

typedef struct {
    const char *name, *summary, *help;
    /* `argv` follows the command's name. Fills the result, or the error. */
    bool (*run)(Cli *cli, const char *const *argv);
    /* It has nothing to undo, so Ctrl-C ends it even while it waits for input. */
    bool ends_at_interrupt;
} Command;

extern const Command add_command, bench_command, build_command, calls_command, diff_command,
    doctor_command, export_command, list_command, merge_command, optimize_command, pause_command,
    prune_command, workloads_command, rectify_command, report_command, run_command, show_command,
    study_command;

typedef enum {
    OPERANDS_NONE,
    OPERANDS_ANYWHERE,
    OPERANDS_ARE_COMMAND,    /* the first one ends the options */
    OPERANDS_MAY_BE_COMMAND, /* the same, but there may be none */
} OperandRule;

/* Also takes --json and --help. `operands` may be NULL with OPERANDS_NONE. */
bool options_parse(Cli *cli, const char *const *argv, const Option *options, OperandRule rule,
                   Words *operands);
#define PROJECT_FILE "hone.conf"

/* After that: sets the options that are still unset, if there is a project file. */
bool options_from_project(Cli *cli, const Option *options);
/* These leave the result alone when `text` is NULL. */
bool options_seconds(Cli *cli, const char *name, const char *text, double *seconds);
/* From 0 to 1, or a percentage. */
bool options_share(Cli *cli, const char *name, const char *text, double *share);
bool options_count(Cli *cli, const char *name, const char *text, size_t most, size_t *count);
bool options_id(Cli *cli, const char *name, const char *text, int64_t *id);

/* NULL gives the default. */
bool options_rectify_method(Cli *cli, const char *text, RectifyMethod *method);

/* For libhone, with its messages on the console. */
hone_options cli_profile_options(Cli *cli);

/* Progress and warnings on stderr. */
Progress console_progress(void);
void console_warn_if_thin(Cli *cli, const Profile *profile);
/* Prints the result and any error, and returns the exit status. */
int console_finish(Cli *cli, const Command *command, bool ok);

#endif
