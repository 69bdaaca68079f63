#include "report/loss_views.h"

#include <inttypes.h>

json_t *json_of_losses(const Losses *losses)
{
    json_t *list = json_array();

    for (size_t i = 0; i < losses->count; i++) {
        const Loss *loss = &losses->items[i];

        json_array_append_new(
            list, json_pack("{so so so so so sI}", "kind", json_text(loss->kind), "reason",
                            json_text(loss->text), "path", json_text(loss->place), "host",
                            json_text(*loss->host ? loss->host : NULL), "build_id",
                            json_text(*loss->build_id ? loss->build_id : NULL), "time",
                            (json_int_t)loss->time));
    }
    return list;
}

const char *text_of_thinness(Arena *arena, const Sampling *sampling)
{
    return arena_format(arena,
                        "the profile is too thin to trust: it has %" PRIu64
                        " burst%s, and fewer than %d are too few to show where the time goes; "
                        "collect a few hundred, by running for longer under load or raising "
                        "HONE_SAMPLE_RATE",
                        sampling->bursts, plural(sampling->bursts), FEWEST_BURSTS);
}
