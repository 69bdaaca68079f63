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
