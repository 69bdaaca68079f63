/* Keeping what the spools and their files say was lost. */
#include "workflow/add_shared.h"

#include "base/digest.h"
#include "base/path.h"
#include "store/losses.h"

static const char unsealed[] =
    "a live file has no collector here, so its last seconds may be missing; if it is a copy, add "
    "the sealed file once there is one, and otherwise its collector was killed";

static void list_once(Adder *adder, const Loss *loss)
{
    Arena *arena = adder->arena;
    Losses *listed = &adder->addition->losses;
    uint64_t key = 0;
    size_t index;

    for (const char *const *text = LIST(loss->text, loss->place, loss->host, loss->build_id); *text;
         text++)
        key = table_mix(key, digest_name(*text));
    if (table_find(&adder->listed_losses, key, &index)) {
        if (loss->time > listed->items[index].time)
            listed->items[index].time = loss->time;
        return;
    }
    losses_add(arena, listed,
               (Loss){arena_text(arena, loss->kind), arena_text(arena, loss->text),
                      arena_text(arena, loss->place), arena_text(arena, loss->host),
                      arena_text(arena, loss->build_id), loss->time, loss->minor});
    table_add(arena, &adder->listed_losses, key, listed->count - 1);
}

bool adder_keep_losses(Adder *adder, const char *origin, Losses *losses, Error *error)
{
    for (size_t i = 0; i < losses->count; i++) {
        if (adder->request->host)
            losses->items[i].host = adder->request->host;
        list_once(adder, &losses->items[i]);
    }
    return store_put_losses(adder->store, origin, losses, error);
}

bool adder_keep_losses_of_spools(Adder *adder, Error *error)
{
    Losses *losses = &adder->spools->losses;

    for (size_t i = 0; i < losses->count; i++)
        losses->items[i].place = adder_stored_path(adder, adder->arena, losses->items[i].place);
    return adder_keep_losses(adder, OF_NO_RUN, losses, error);
}

void adder_find_losses(Adder *adder, Arrival *arrival, const Run *run)
{
    Arena *arena = &arrival->arena;
    const char *folder = path_folder(arena, arrival->source.path);
    Loss loss = {.place = adder_stored_path(adder, arena, folder),
                 .host = run->host,
                 .build_id = run->build_id ? run->build_id : "",
                 .time = run->time + (int64_t)run->seconds};

    losses_add_notices(arena, &arrival->losses, &arrival->notices, loss);
    if (run->live && !spools_is_attended(adder->spools, folder)) {
        loss.kind = "unsealed";
        loss.text = unsealed;
        loss.minor = true;
        losses_add(arena, &arrival->losses, loss);
    }
}
