/* What the ways of adding have in common. */
#ifndef HONE_WORKFLOW_ADD_SHARED_H
#define HONE_WORKFLOW_ADD_SHARED_H

#include "format/spool_folder.h"
#include "profile/sum.h"
#include "store/binaries.h"
#include "workflow/add.h"

#include <pthread.h>
#include <semaphore.h>

/* A file that a compiler's runtime may add to. */
typedef struct {
    const char *path;  /* as the store keeps paths */
    const char *name;  /* of its object; "" for LLVM's counts */
    uint64_t identity; /* 0 if the file system does not tell it */
    int64_t born_ns;   /* likewise */
    bool is_copy;      /* its times were set since it was written, as by cp -p, tar or rsync -a */
    bool may_grow;     /* from now on */
} ArrivingFile;

/* One run on its way into the store. */
typedef struct {
    Arena arena;
    Source source;           /* its path names it in messages */
    const char *listed;      /* what is set aside if it fails; outlives the addition */
    Run run, stored;         /* the id of `stored` is 0 unless the run replaces that one */
    const char *true_origin; /* of a copy that counts again; else NULL */
    Bytes build_id;
    Profile profile;
    ProfileFiles files; /* the profile in the store's formats, if it came so; else empty */
    PackedProfile packed;
    Notices notices;
    Losses losses;
    ARRAY(ArrivingFile) growing;
    bool is_at_fault; /* the error is of the input, and not of the store */
} Arrival;

void arrival_free(Arrival *arrival);

/* A run that a second thread packs while the next is read. */
typedef struct {
    Arrival arrival;
    bool waiting, ok;
    Error error;

    /* One thread serves all runs, since a new one would often start on the busy core. */
    pthread_t thread;
    sem_t started, packed_up;
    bool has_thread;
} PendingRun;

/* Forgets the run that is waiting, if any. Freeing does so too. */
void pending_drop(PendingRun *pending);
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
    size_t copies; /* that were given an origin */
    bool found_maps;
    double began; /* when the open transaction did */
} Adder;

/* As the store keeps it. */
const char *adder_stored_path(const Adder *adder, Arena *arena, const char *path);
/* For an error that is the input's fault, as it is if memory ran out in reading it: warns, sets the
 * file aside, and goes on. */
bool adder_skip(Adder *adder, const char *path, Error *error);
/* Between two runs: commits if the transaction has lasted a while, and opens the next. */
bool adder_pause(Adder *adder, size_t done, size_t all, Error *error);
/* Whether `run` is a later state of the stored run with its origin, or that has the id 0. */
bool run_is_later(const Run *run, const Run *stored);
/* For a run that the store has already. */
bool adder_keep_stored(Adder *adder, const Run *stored, Error *error);

/* These three are for use within a transaction. The first takes over the run, which waits to be
 * packed. The second places the one that is waiting, if any. The third stores a packed run, unless
 * the store has its counts. */
bool adder_submit(Adder *adder, Arrival *arrival, Error *error);
bool adder_flush(Adder *adder, Error *error);
bool adder_place(Adder *adder, Arrival *arrival, Error *error);
/* Finds the stored run with the same origin, even if that is still waiting. */
bool adder_find_stored(Adder *adder, Arrival *arrival, Error *error);

typedef struct EarlierRun EarlierRun;

/* The stored runs that may have other states of the same files. A zeroed Growth is empty. */
typedef struct {
    EarlierRun *items;
    size_t count, capacity;
    bool none;     /* the store has each file as it is, or a later state */
    int64_t found; /* a run that surely has an earlier state, or 0 */
    int64_t doubt; /* a run that may have one, and stays; or 0 */
} Growth;

/* For a .gcda or a .profraw. */
void growth_note_file(const Adder *adder, Arrival *arrival, const Source *source, bool is_gcda);
/* Adds to the list the ingredients of the runs whose files have come again. */
bool growth_find(Adder *adder, Arrival *arrival, Growth *growth, Ingredients *list, Error *error);
/* After that: takes those files' counts from those runs, or lets the arrival replace them. */
bool growth_take_over(Adder *adder, Arrival *arrival, Growth *growth, Error *error);
/* Last: adds the arrival's own files to the list, and tells of any doubt. */
void growth_conclude(const Adder *adder, Arrival *arrival, const Growth *growth, Ingredients *list);
void growth_free(Growth *growth);

/* These store losses and list them in the addition. The first is for the run with that origin. */
bool adder_keep_losses(Adder *adder, const char *origin, Losses *losses, Error *error);
bool adder_keep_losses_of_spools(Adder *adder, Error *error);
/* Makes losses of the file's notices. `run` is the state of it that the store keeps. */
void adder_find_losses(Adder *adder, Arrival *arrival, const Run *run);

/* The folder of the store that `path` names or holds, or NULL. */
const char *add_find_store(Arena *arena, const char *path);
/* Within a transaction. `source` is another store. */
bool add_store(Adder *adder, Store *source, Error *error);

#endif
