#include "workflow/add_shared.h"

static void pack(PendingRun *pending)
{
    Arrival *arrival = &pending->arrival;

    pending->ok = arrival->files.count
                      ? store_pack_run_files(&arrival->arena, &arrival->run, &arrival->profile,
                                             &arrival->files, &arrival->packed, &pending->error)
                      : store_pack_run(&arrival->arena, &arrival->run, &arrival->profile,
                                       &arrival->packed, &pending->error);
}

/* Only a signal makes it fail. */
static void wait_for(sem_t *event)
{
    while (sem_wait(event) != 0)
        continue;
}

static void *serve(void *context)
{
    PendingRun *pending = context;

    for (wait_for(&pending->started); pending->waiting; wait_for(&pending->started)) {
        pack(pending);
        sem_post(&pending->packed_up);
    }
    return NULL;
}

void arrival_free(Arrival *arrival)
{
    profile_free(&arrival->profile);
    arena_free(&arrival->arena);
}

bool adder_submit(Adder *adder, Arrival *arrival, Error *error)
{
    PendingRun *pending = &adder->pending;

    if (!arena_check(&arrival->arena, error) || !adder_flush(adder, error))
        return false;
    pending->arrival = *arrival;
    pending->waiting = true;
    *arrival = (Arrival){0};
    if (!pending->has_thread)
        pending->has_thread = sem_init(&pending->started, 0, 0) == 0 &&
                              sem_init(&pending->packed_up, 0, 0) == 0 &&
                              pthread_create(&pending->thread, NULL, serve, pending) == 0;
    if (pending->has_thread)
        sem_post(&pending->started);
    return true;
}

bool adder_flush(Adder *adder, Error *error)
{
    PendingRun *pending = &adder->pending;
    Arrival *arrival = &pending->arrival;

    if (!pending->waiting)
        return true;
    if (pending->has_thread)
        wait_for(&pending->packed_up);
    else
        pack(pending);
    if (!pending->ok) {
        *error = pending->error;
        error_prefix(error, "%s", arrival->source.path);
    }

    bool ok = pending->ok ? adder_place(adder, arrival, error)
                          : adder_skip(adder, arrival->listed, error);
    arrival_free(arrival);
    pending->waiting = false;
    return ok;
}

void pending_drop(PendingRun *pending)
{
    if (pending->waiting && pending->has_thread)
        wait_for(&pending->packed_up);
    arrival_free(&pending->arrival);
    pending->waiting = false;
}

void pending_free(PendingRun *pending)
{
    pending_drop(pending);
    if (!pending->has_thread)
        return;
    sem_post(&pending->started);
    pthread_join(pending->thread, NULL);
    sem_destroy(&pending->started);
    sem_destroy(&pending->packed_up);
}
