#include "workflow/add_shared.h"

static void pack(PendingRun *pending)
{
    pending->ok = store_pack_run(&pending->arena, &pending->run, &pending->profile,
                                 &pending->packed, &pending->error);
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

void pending_start(PendingRun *pending, Arena *arena, const Run *run, Profile *profile)
{
    pending->arena = *arena;
    pending->run = *run;
    pending->profile = *profile;
    pending->packed = (PackedProfile){0};
    pending->waiting = true;
    /* A file that no longer changes is told by its origin, which spares hashing it again. */
    if (!run->live)
        pending->packed.digest = digest_bytes(bytes_of_text(run->origin));
    *arena = (Arena){0};
    *profile = (Profile){0};
    if (!pending->has_thread)
        pending->has_thread = sem_init(&pending->started, 0, 0) == 0 &&
                              sem_init(&pending->packed_up, 0, 0) == 0 &&
                              pthread_create(&pending->thread, NULL, serve, pending) == 0;
    if (pending->has_thread)
        sem_post(&pending->started);
}

bool pending_finish(PendingRun *pending, Store *store, Error *error)
{
    if (!pending->waiting)
        return true;
    if (pending->has_thread)
        wait_for(&pending->packed_up);
    else
        pack(pending);
    if (store && !pending->ok)
        *error = pending->error;

    bool ok = store && pending->ok && store_put_run(store, &pending->run, &pending->packed, error);
    profile_free(&pending->profile);
    arena_free(&pending->arena);
    pending->waiting = false;
    return ok;
}

void pending_free(PendingRun *pending)
{
    if (!pending->has_thread)
        return;
    sem_post(&pending->started);
    pthread_join(pending->thread, NULL);
    sem_destroy(&pending->started);
    sem_destroy(&pending->packed_up);
}
