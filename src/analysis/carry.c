#include "analysis/carry_shared.h"

#include "analysis/respell.h"
#include "base/digest.h"
#include "base/path.h"
#include "format/gcc.h"
#include "profile/flow.h"
#include "profile/namesakes.h"

#include <inttypes.h>

/* A function that has less than this of the code that used to run was rewritten. */
static const double least_likeness = 0.25;

static Version llvm_version(Arena *arena, const char *name, const MappedFunction *mapped)
{
    const char *path = llvm_name_path(arena, name), *tag = tag_of_name(name);

    return (Version){.name = name,
                     .symbol = name_without_tag(arena, path ? name + strlen(path) + 1 : name),
                     .file = path     ? path_clean(arena, path)
                             : mapped ? path_clean(arena, mapped->file)
                                      : "",
                     .object = "",
                     .global = !path,
                     .owner =
                         !tag && mapped && mapped->owner ? owner_tag(arena, mapped->owner) : tag,
                     .is_namesake = tag};
}

static Version gcc_version(Arena *arena, const char *name, const UnitPaths *paths)
{
    return (Version){.name = name,
                     .symbol = name,
                     .file = path_absolute(arena, paths->directory, paths->source),
                     .object = path_absolute(arena, paths->directory, paths->stem)};
}

Version version_of_mapped(Arena *arena, const MappedFunction *mapped, const UnitPaths *paths)
{
    Version version =
        paths ? gcc_version(arena, mapped->name, paths) : llvm_version(arena, mapped->name, mapped);

    version.id = mapped->id;
    version.hash = mapped->hash;
    version.counter_count = mapped->counter_count;
    version.mapped = mapped;
    return version;
}

static Version version_of_function(Arena *arena, const Profile *profile, const Function *function,
                                   const MappedFunction *mapped)
{
    const Unit *unit = profile->kind == PROFILE_GCC ? &profile->units.items[function->unit] : NULL;
    const char *name = function->name ? function->name
                       : mapped       ? mapped->name
                                      : arena_format(arena, "%" PRIu64, function->id);
    Version version = {.name = name, .symbol = name, .file = ""};

    if (!unit)
        version = llvm_version(arena, name, mapped);
    else if (unit->paths.source)
        version = gcc_version(arena, name, &unit->paths);
    else
        version.object = gcc_companion(arena, gcc_unmangle(arena, unit->name), "");
    version.id = function->id;
    version.hash = function->hash;
    version.counter_count = function->counters[COUNTERS_FLOW].count;
    version.mapped = mapped;
    version.function = function;
    return version;
}

static void add_version(Arena *arena, Versions *versions, Version version)
{
    Version *added = ARRAY_ADD(arena, versions);

    if (added)
        *added = version;
}

Versions versions_of_profile(Arena *arena, const Profile *profile, const ProgramMap *map)
{
    Versions versions = {0};
    Table listed = {0};
    MapIndex index;

    if (!map_index_make(arena, map, &index))
        return versions;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        if (function_is_context_sensitive(profile, function))
            continue;
        add_version(arena, &versions,
                    version_of_function(arena, profile, function,
                                        map_index_find(&index, profile, function)));
        if (profile->kind != PROFILE_GCC)
            table_add_once(arena, &listed, digest_name(path_name(function->name)), i);
    }
    for (size_t i = 0; profile->kind != PROFILE_GCC && i < map->functions.count; i++) {
        const MappedFunction *mapped = &map->functions.items[i];

        if (!table_has(&listed, digest_name(path_name(mapped->name))) &&
            !table_has(&listed, mapped->id)) {
            add_version(arena, &versions, version_of_mapped(arena, mapped, NULL));
            table_add(arena, &listed, mapped->id, i);
        }
    }
    return versions;
}

static bool same_counted_edges(const MappedFunction *a, const MappedFunction *b)
{
    bool same = a->edges.count == b->edges.count;

    for (size_t i = 0; same && i < a->edges.count; i++)
        same = a->edges.items[i].from == b->edges.items[i].from &&
               a->edges.items[i].to == b->edges.items[i].to &&
               a->edges.items[i].counted == b->edges.items[i].counted;
    return same;
}

/* Equal hashes are not enough: compilers miss that two branches were swapped, or that other edges
 * have the counters. */
static bool carry_changed(Arena *arena, const Version *older, const Version *newer,
                          Carried *carried)
{
    bool agree = versions_agree(older, newer) && same_counted_edges(older->mapped, newer->mapped);
    Function counts = {
        .counters[COUNTERS_FLOW] = {arena_alloc(arena, newer->counter_count, sizeof(uint64_t)),
                                    newer->counter_count}};
    Match match;

    if (!counts.counters[COUNTERS_FLOW].items ||
        !carry_match_blocks(arena, older->mapped, newer->mapped, &match))
        return false;
    if (agree && !carry_blocks_cross(&match))
        return true;
    if (!carry_edges(arena, &match, older->function->counters[COUNTERS_FLOW].items,
                     counts.counters[COUNTERS_FLOW].items))
        return false;
    if (carry_likeness(arena, &match, OLD, match.counts[OLD]) < least_likeness ||
        !function_weight(&counts))
        return true;
    *carried = (Carried){older->function, counts, true};
    return carry_sites(arena, &match, older->function, &carried->counts);
}

static bool is_same_code(Arena *arena, const Version *older, const Version *newer)
{
    Arena scratch = {0};
    bool same = versions_agree(older, newer) && same_counted_edges(older->mapped, newer->mapped) &&
                mapped_shape(&scratch, older->mapped) == mapped_shape(&scratch, newer->mapped);

    arena->exhausted |= scratch.exhausted;
    arena_free(&scratch);
    return same;
}

static bool carry_one(Arena *arena, const Version *older, const Version *newer, Carried *carried)
{
    if (versions_agree(older, newer))
        *carried = (Carried){older->function, *older->function, false};
    if (function_weight(older->function) && mapped_has_fingerprints(older->mapped) &&
        mapped_has_fingerprints(newer->mapped) && !is_same_code(arena, older, newer) &&
        !carry_changed(arena, older, newer, carried))
        return false;

    Function *counts = &carried->counts;
    counts->id = newer->id;
    counts->hash = newer->hash;
    counts->name = newer->name;
    if (newer->mapped)
        counts->line_checksum = newer->mapped->line_checksum;
    return true;
}

typedef struct {
    Table by_old_id;
    const Versions *newer;
} Renaming;

static uint64_t renamed_id(const void *context, uint64_t id)
{
    const Renaming *renaming = context;
    size_t index;

    return table_find(&renaming->by_old_id, id, &index) ? renaming->newer->items[index].id : id;
}

Carried *carry_functions(Arena *arena, const Versions *older, const Versions *newer)
{
    const uint32_t *sources = carry_trace_lineage(arena, older, newer);
    Carried *results = arena_alloc(arena, newer->count, sizeof *results);
    Renaming renaming = {.newer = newer};

    if (!sources || !results)
        return NULL;
    for (size_t i = 0; i < newer->count; i++) {
        const Version *source = sources[i] == UNPAIRED ? NULL : &older->items[sources[i]];

        if (source && source->function && !carry_one(arena, source, &newer->items[i], &results[i]))
            return NULL;
        if (source)
            table_add_once(arena, &renaming.by_old_id, source->id, i);
    }
    for (size_t i = 0; i < newer->count; i++)
        if (results[i].source)
            function_retarget(arena, &results[i].counts, renamed_id, &renaming);
    return arena->exhausted ? NULL : results;
}
