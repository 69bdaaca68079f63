#include "report/shareable.h"

static const char *const public_texts[] = {"against",  "better",   "file",   "foreign_objects",
                                           "function", "kept",     "kind",   "label",
                                           "measured", "method",   "name",   "path",
                                           "pattern",  "profile",  "recipe", "verdict",
                                           "winner",   "workload", NULL};

/* A reason has commands in backquotes, and what they printed after a colon. Either may have
 * backquotes of its own, and then nothing after the first is safe. */
static const char *gist_of(Arena *arena, const char *reason)
{
    const char *first = strchr(reason, '`'), *last = strrchr(reason, '`');
    size_t length = 0;

    if (first)
        reason = arena_format(arena, "%.*sa command%s", (int)(first - reason), reason,
                              strchr(first + 1, '`') == last ? last + 1 : "");
    if (text_matches(reason, LIST("rejected: *", "not tried: *", "a regression: *")))
        length = strcspn(reason, ":") + 1;
    return arena_text_n(arena, reason, length + strcspn(reason + length, ":;\n"));
}

/* NULL for a text that is left out. */
static json_t *copy_of(Arena *arena, const char *key, json_t *value)
{
    const char *name;
    json_t *member;
    size_t index;

    if (json_is_string(value) && text_equal(key, "reason"))
        return json_text(gist_of(arena, json_to_text(arena, value)));
    if (json_is_string(value) && !text_matches(key, public_texts))
        return NULL;
    if (!json_is_object(value) && !json_is_array(value))
        return json_incref(value);

    json_t *copy = json_is_object(value) ? json_object() : json_array();
    json_object_foreach(value, name, member)
        json_object_set_new(copy, name, copy_of(arena, name, member));
    json_array_foreach(value, index, member)
        json_array_append_new(copy, copy_of(arena, key, member));
    arena->exhausted |= !copy;
    return copy;
}

json_t *json_shareable(Arena *arena, json_t *value)
{
    return value ? copy_of(arena, "", value) : json_null();
}
