#include "profile/losses.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/table.h"
#include "base/text.h"

void losses_add(Arena *arena, Losses *losses, Loss loss)
{
    Loss *added = ARRAY_ADD(arena, losses);

    if (added)
        *added = loss;
}

void losses_add_notices(Arena *arena, Losses *losses, const Notices *notices, Loss model)
{
    model.kind = "runtime";
    for (size_t i = 0; i < notices->count; i++) {
        model.text = notices->items[i].text;
        losses_add(arena, losses, model);
    }
}

static void tell_alike(const Loss *losses, size_t count, const Progress *progress)
{
    Arena arena = {0};
    Table places = {0};
    const Loss *latest = losses;

    for (size_t i = 0; i < count; i++) {
        if (!text_equal(losses[i].text, losses->text))
            continue;
        table_add_once(&arena, &places,
                       table_mix(digest_name(losses[i].place), digest_name(losses[i].host)), 0);
        if (losses[i].time > latest->time)
            latest = &losses[i];
    }
    progress_tell(progress, latest->minor ? PROGRESS_NOTE : PROGRESS_WARNING, "%s%s%s at %s%s: %s",
                  latest->place, *latest->host ? " on " : "", latest->host,
                  local_time_text(&arena, latest->time),
                  places.count > 1 ? arena_format(&arena, ", and %zu more", places.count - 1) : "",
                  latest->text);
    arena_free(&arena);
}

void losses_tell(const Losses *losses, const Progress *progress)
{
    Arena arena = {0};
    Words told = {0};

    for (size_t i = 0; i < losses->count; i++) {
        if (words_contain(&told, losses->items[i].text))
            continue;
        words_add(&arena, &told, losses->items[i].text);
        tell_alike(losses->items + i, losses->count - i, progress);
    }
    arena_free(&arena);
}
