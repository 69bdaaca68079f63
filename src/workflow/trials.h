/* Running the workloads on builds that are already made: for behaviour, and for time. */
#ifndef HONE_WORKFLOW_TRIALS_H
#define HONE_WORKFLOW_TRIALS_H

#include "workflow/optimize.h"

typedef struct {
    const char *command;
    const char *argv[4];
    Behavior reference; /* the plain build's */
} Workload;

typedef struct {
    Store *store;
    const OptimizeRequest *request;
    Optimization *result;
    ARRAY(Workload) workloads;  /* the training runs, then the checks */
    double linger;              /* for the server, if there is one */
    const char *environment[2]; /* keeps `cargo run` from building again */
    /* The project holds data from a build that is not known to be sound. Swapping programs does not
     * give the plain build's behaviour then, so `build_plain` has to be called first. */
    bool tainted;
    bool (*build_plain)(void *context, Error *error);
    void *context;
} Trials;

bool trials_open(Trials *trials, Error *error);
/* A workload's command, logging under a build's name. */
Child trials_command(const Trials *trials, Arena *arena, size_t workload, const char *build_name);
/* The seconds after which it is taken to hang. */
double trials_patience(const Trials *trials, size_t workload);
/* Fails, citing the log, unless the command succeeded. */
bool trials_require_success(const Trials *trials, size_t workload, const Child *command,
                            const ChildResult *ended, const char *build_name, Error *error);

/* With the plain build in place: notes what each workload does, and what varies. */
bool trials_observe_plain(Trials *trials, Error *error);
/* With an instrumented build in place: puts the plain one back and runs it again, which shows
 * that the workloads run the files that Hone swaps. */
bool trials_confirm_plain(Trials *trials, Error *error);

/* Notes in the result how much of each workload's output has been compared. */
bool trials_note_scopes(Trials *trials, Error *error);

/* These mark a variant as dropped when it behaves differently, which is no error. */
bool trials_verify(Trials *trials, Variant *variant, Error *error);
/* Times workloads `first` to `first + count - 1` together. */
bool trials_race(Trials *trials, Variant *a, Variant *b, size_t first, size_t count, Goal goal,
                 Comparison *comparison, Error *error);

#endif
