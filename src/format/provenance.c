#include "format/provenance.h"

json_t *provenance_to_json(const Provenance *provenance)
{
    if (!provenance->compiler)
        return json_null();
    return json_pack("{si so so sb}", "version", 1, "compiler", json_text(provenance->compiler),
                     "optimization", json_text(provenance->optimization), "lto", provenance->lto);
}

Provenance provenance_from_json(Arena *arena, const json_t *json)
{
    if (!json_is_string(json_object_get(json, "compiler")))
        return (Provenance){0};
    return (Provenance){json_get_text(arena, json, "compiler"),
                        json_get_text(arena, json, "optimization"), json_get_flag(json, "lto")};
}

static const struct {
    const char *key;
    size_t offset;
} sampling_fields[] = {
    {"files", offsetof(Sampling, files)},
    {"least_rate", offsetof(Sampling, least_rate)},
    {"most_rate", offsetof(Sampling, most_rate)},
    {"bursts", offsetof(Sampling, bursts)},
    {"sampled_ns", offsetof(Sampling, sampled_ns)},
    {"elapsed_ns", offsetof(Sampling, elapsed_ns)},
    {"values_dropped", offsetof(Sampling, values_dropped)},
    {"functions_left", offsetof(Sampling, functions_left)},
};

/* Jansson's integers are signed, so the upper half of the range travels as negative numbers. */
bool sampling_into_json(const Sampling *sampling, json_t *object)
{
    if (!sampling->files && !sampling->values_dropped)
        return true;

    json_t *json = json_object();
    bool failed = false;
    for (size_t i = 0; i < COUNT_OF(sampling_fields); i++) {
        uint64_t value;

        memcpy(&value, (const char *)sampling + sampling_fields[i].offset, sizeof value);
        failed |=
            json_object_set_new(json, sampling_fields[i].key, json_integer((json_int_t)value));
    }
    return json_object_set_new(object, "sampling", json) == 0 && !failed;
}

Sampling sampling_from_json(const json_t *object)
{
    const json_t *json = json_object_get(object, "sampling");
    Sampling sampling;

    for (size_t i = 0; i < COUNT_OF(sampling_fields); i++) {
        uint64_t value = (uint64_t)json_get_integer(json, sampling_fields[i].key);

        memcpy((char *)&sampling + sampling_fields[i].offset, &value, sizeof value);
    }
    return sampling;
}

json_t *ingredients_into_json(Arena *arena, const Ingredients *list, size_t file, size_t count,
                              json_t *object)
{
    if (!ingredients_name_a_run(list) || list->shares)
        return object;

    json_int_t share = (json_int_t)ingredients_share(list, file, count);
    if (json_object_set_new(object, "ingredients",
                            json_string(file ? "" : ingredients_to_text(arena, list))) != 0 ||
        (share && json_object_set_new(object, "share", json_integer(share)) != 0))
        arena->exhausted = true;
    return object;
}

bool ingredients_from_json(Arena *arena, const json_t *object, Ingredients *list, Error *error)
{
    const char *text = json_string_value(json_object_get(object, "ingredients"));

    list->elsewhere = text && !*text;
    list->shares = (uint64_t)json_integer_value(json_object_get(object, "share"));
    return !text || ingredients_from_text(arena, text, list, error);
}

json_t *unit_paths_to_json(const UnitPaths *paths)
{
    if (!paths->source)
        return json_null();
    return json_pack("{so so so}", "directory", json_text(paths->directory), "source",
                     json_text(paths->source), "stem", json_text(paths->stem));
}

UnitPaths unit_paths_from_json(Arena *arena, const json_t *json)
{
    if (!json_is_object(json))
        return (UnitPaths){0};
    return (UnitPaths){json_get_text(arena, json, "directory"),
                       json_get_text(arena, json, "source"), json_get_text(arena, json, "stem")};
}
