#include "profile/losses.h"

#include "base/digest.h"
#include "base/table.h"
#include "base/text.h"

void losses_add(Arena *arena, Losses *losses, Loss loss)
{
    Loss *added = ARRAY_ADD(arena, losses);

    if (added)
        *added = loss;
}

static void tell_alike(const Loss *losses, size_t count, const Progress *progress)
{
    Arena arena = {0};
    Table places = {0};
    const Loss *latest = losses;

    for (size_t i = 0; i < count; i++) {
        if (!text_equal(losses[i].text, losses->text))
            continue;
        table_add_once(&arena, &places, digest_name(losses[i].place), 0);
        if (losses[i].time > latest->time)
            latest = &losses[i];
    }
    progress_tell(progress, latest->minor ? PROGRESS_NOTE : PROGRESS_WARNING, "%s%s: %s",
                  latest->place,
                  places.count > 1 ? arena_format(&arena, " and %zu more", places.count - 1) : "",
                  latest->text);
    arena_free(&arena);
}

void losses_tell(const Loss *losses, size_t count, const Progress *progress)
{
    Arena arena = {0};
    Words told = {0};

    for (size_t i = 0; i < count; i++) {
        if (words_contain(&told, losses[i].text))
            continue;
        words_add(&arena, &told, losses[i].text);
        tell_alike(losses + i, count - i, progress);
    }
    arena_free(&arena);
}
