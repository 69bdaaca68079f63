/* What the ways of adding have in common. */
#ifndef HONE_WORKFLOW_ADD_SHARED_H
#define HONE_WORKFLOW_ADD_SHARED_H

#include "format/spool_folder.h"
#include "profile/sum.h"
#include "store/binaries.h"
#include "workflow/add.h"

#include <pthread.h>
#include <semaphore.h>

/* A run that a second thread packs while the next is read. */
typedef struct {
    Arena arena;
    Run run;
    Profile profile;
    PackedProfile packed;
    bool waiting, ok;
    Error error;

    /* One thread serves all runs, since a new one would often start on the busy core. */
    pthread_t thread;
    sem_t started, packed_up;
    bool has_thread;
} PendingRun;

/* Takes over the arena and the profile. No other run may be waiting. */
void pending_start(PendingRun *pending, Arena *arena, const Run *run, Profile *profile);
/* Within a transaction: stores the run that is waiting, if any. A NULL store drops it. */
bool pending_finish(PendingRun *pending, Store *store, Error *error);

/* After that. */
void pending_free(PendingRun *pending);

typedef struct {
    Store *store;
    Arena *arena;
    const AddRequest *request;
    const char *directory;
    Addition *addition;
    Input input;
    Sum names; /* only keeps those of raw files */
    MapSections maps;
    Spools *spools;
    Table listed_losses; /* those of the addition */
    PendingRun pending;
    bool found_maps;
    double began; /* when the open transaction did */
} Adder;

/* As the store keeps it. */
const char *adder_stored_path(const Adder *adder, Arena *arena, const char *path);
/* Warns, and goes on, unless the error is not the input's fault. */
bool adder_skip(Adder *adder, const char *path, Error *error);
/* Between two runs: commits if the transaction has lasted a while, and opens the next. */
bool adder_pause(Adder *adder, size_t done, size_t all, Error *error);
/* Whether `run` is a later state of the stored run with its origin, or that has the id 0. */
bool run_is_later(const Run *run, const Run *stored);
/* For a run that the store has already. */
bool adder_keep_stored(Adder *adder, const Run *stored, Error *error);

/* These store losses and list them in the addition. The first is for the run with that origin. */
bool adder_keep_losses(Adder *adder, const char *origin, Losses *losses, Error *error);
bool adder_keep_losses_of_spools(Adder *adder, Error *error);
/* `run` is the stored state of the file, and `notices` are what it had to tell. */
bool adder_keep_losses_of_file(Adder *adder, const char *path, const Run *run,
                               const Notices *notices, Error *error);

/* The folder of the store that `path` names or holds, or NULL. */
const char *add_find_store(Arena *arena, const char *path);
/* Within a transaction. `source` is another store. */
bool add_store(Adder *adder, Store *source, Error *error);

#endif
