#include "analysis/respell.h"

#include "base/digest.h"
#include "base/path.h"
#include "profile/sum.h"

#include <string.h>

uint32_t path_affinity(const char *known, const char *absolute)
{
    size_t shared = path_shared_tail(known, absolute), left_over = path_depth(known) - shared;

    return shared ? (uint32_t)(shared << 8 | (left_over < 255 ? 255 - left_over : 0)) : 0;
}

Respelling respelling_between(Arena *arena, const char *old_path, const char *new_path)
{
    size_t i = strlen(old_path), j = strlen(new_path);

    while (i && j && old_path[i - 1] == new_path[j - 1])
        i--, j--;
    /* Go on to the end of a word, lest "lua2" -> "lua3" also rename "lua24". */
    if ((i && !strchr("/-", old_path[i - 1])) || (j && !strchr("/-", new_path[j - 1]))) {
        size_t rest = strcspn(old_path + i, "/-");

        rest += old_path[i + rest] != '\0';
        i += rest, j += rest;
    }
    return (Respelling){arena_text_n(arena, old_path, i), arena_text_n(arena, new_path, j)};
}

const char *respelling_apply(Arena *arena, Respelling respelling, const char *path)
{
    if (!text_starts_with(path, respelling.from) || (!*respelling.from && *path == '/'))
        return path;
    return arena_format(arena, "%s%s", respelling.to, path + strlen(respelling.from));
}

const char *llvm_name_path(Arena *arena, const char *name)
{
    /* The colons of an Objective-C method, such as "-[List add:]", are its own. */
    const char *method = text_ends_with(name, "]") ? strrchr(name, '[') : NULL;

    /* The path may have either separator in it, and the symbol has neither. */
    for (size_t i = method ? (size_t)(method - name) : strlen(name); i--;)
        if (name[i] == ';' || name[i] == ':')
            return arena_text_n(arena, name, i);
    return NULL;
}

typedef const char *NameMapping(Arena *arena, const void *context, const char *name);

static const char *rename_for_paths(Arena *arena, const void *context, const char *name)
{
    const LlvmRenaming *renaming = context;
    const char *path = llvm_name_path(arena, name);

    if (!path)
        return name;

    const char *new_path = respelling_apply(arena, renaming->others, path);
    /* No other file's functions may pass for those of a file being compiled. */
    if (words_contain(&renaming->new_paths, new_path))
        new_path = arena_format(arena, "elsewhere/%s", path);
    for (size_t i = 0; i < renaming->old_paths.count; i++)
        if (text_equal(path, renaming->old_paths.items[i]))
            new_path = renaming->new_paths.items[i];
    return arena_format(arena, "%s%c%s", new_path, renaming->separator, name + strlen(path) + 1);
}

static void map_values(Arena *arena, ValueSites *sites, IdMapping *mapping, const void *context)
{
    sites->items = arena_copy(arena, sites->items, sites->count, sizeof(ValueSite));
    for (size_t i = 0; sites->items && i < sites->count; i++) {
        ValueSite *site = &sites->items[i];

        site->items = arena_copy(arena, site->items, site->count, sizeof(ValueCount));
        for (size_t j = 0; site->items && j < site->count; j++)
            site->items[j].value = mapping(context, site->items[j].value);
    }
}

void function_retarget(Arena *arena, Function *function, IdMapping *mapping, const void *context)
{
    map_values(arena, &function->sites[VALUES_CALL_TARGET], mapping, context);
    map_values(arena, &function->sites[VALUES_VTABLE], mapping, context);
}

typedef struct {
    Arena arena;
    NameMapping *mapping;
    const void *context;
    Table by_old_id;
    ARRAY(Symbol) names;
} Renamer;

static const Symbol *find_renamed(const Renamer *renamer, uint64_t id)
{
    size_t index;

    return table_find(&renamer->by_old_id, id, &index) ? &renamer->names.items[index] : NULL;
}

static Symbol rename_once(Renamer *renamer, uint64_t id, const char *name)
{
    const Symbol *known = find_renamed(renamer, id);

    if (known)
        return *known;

    const char *new_name = renamer->mapping(&renamer->arena, renamer->context, name);
    Symbol symbol = {.id = new_name == name ? id : digest_name(new_name), .name = new_name};
    Symbol *kept = ARRAY_ADD(&renamer->arena, &renamer->names);
    if (kept) {
        *kept = symbol;
        table_add(&renamer->arena, &renamer->by_old_id, id, renamer->names.count - 1);
    }
    return symbol;
}

static uint64_t renamed_id(const void *context, uint64_t id)
{
    const Symbol *known = find_renamed(context, id);

    return known ? known->id : id;
}

static void rename_traces(const Renamer *renamer, const Profile *profile, Profile *renamed)
{
    renamed->traces_seen = profile->traces_seen;
    for (size_t i = 0; i < profile->traces.count; i++) {
        const Trace *old = &profile->traces.items[i];
        uint64_t *ids = arena_alloc(&renamed->arena, old->ids.count, sizeof *ids);
        Trace *trace = ARRAY_ADD(&renamed->arena, &renamed->traces);

        if (!ids || !trace)
            return;
        for (size_t j = 0; j < old->ids.count; j++)
            ids[j] = renamed_id(renamer, old->ids.items[j]);
        *trace = (Trace){old->weight, {ids, old->ids.count}};
    }
}

/* Two functions may come to have one name, so they pass through a sum. */
static bool rename_all(Renamer *renamer, const Profile *profile, Sum *sum, Error *error)
{
    Batch *batch = sum_begin(sum, "the profile");
    Profile *head = &batch->head;

    head->kind = profile->kind;
    head->traits = profile->traits;
    head->dialect = profile->dialect;
    head->provenance = profile->provenance;
    head->sampling = profile->sampling;
    head->ingredients = profile->ingredients;
    for (size_t i = 0; i < profile->binary_ids.count; i++)
        profile_add_binary_id(head, profile->binary_ids.items[i]);
    for (size_t i = 0; i < profile->functions.count; i++)
        rename_once(renamer, profile->functions.items[i].id, profile->functions.items[i].name);
    for (size_t i = 0; i < profile->symbols.count; i++) {
        const Symbol *old = &profile->symbols.items[i];
        Symbol symbol = rename_once(renamer, old->id, old->name);

        profile_add_symbol(head, (Symbol){symbol.id, symbol.name, old->is_vtable});
    }
    rename_traces(renamer, profile, head);

    bool ok = true;
    for (size_t i = 0; ok && i < profile->functions.count; i++) {
        Function function = profile->functions.items[i];
        Symbol symbol = rename_once(renamer, function.id, function.name);

        function.id = symbol.id;
        function.name = symbol.name;
        function_retarget(&renamer->arena, &function, renamed_id, renamer);
        ok = (!renamer->arena.exhausted && batch_add_function(batch, &function, 0, false)) ||
             FAIL_MEMORY(error);
    }
    return sum_end(sum, ok, WEIGHT_ONE, NULL, error);
}

static bool rename_with(const Profile *profile, NameMapping *mapping, const void *context,
                        const Progress *progress, Profile *renamed, Error *error)
{
    Renamer renamer = {.mapping = mapping, .context = context};
    Sum sum = {0};
    bool ok =
        rename_all(&renamer, profile, &sum, error) && sum_finish(&sum, progress, renamed, error);

    sum_free(&sum);
    arena_free(&renamer.arena);
    return ok;
}

bool llvm_rename(const Profile *profile, const LlvmRenaming *renaming, Profile *renamed,
                 Error *error)
{
    return rename_with(profile, rename_for_paths, renaming, NULL, renamed, error);
}

typedef struct {
    const Profile *profile;
    char separator;
} SeparatorChange;

/* LLVM 18 and later also look for a name with ':', but only if they find none with ';'. */
static const char *rename_for_separator(Arena *arena, const void *context, const char *name)
{
    const SeparatorChange *change = context;
    const char *path = llvm_name_path(arena, name);

    if (!path || !*path || name[strlen(path)] == change->separator)
        return name;

    const char *changed =
        arena_format(arena, "%s%c%s", path, change->separator, name + strlen(path) + 1);
    return change->separator == ':' || profile_name_of(change->profile, digest_name(changed))
               ? changed
               : name;
}

bool llvm_needs_separator(const Profile *profile, char separator)
{
    Arena arena = {0};
    bool needed = false;

    for (size_t i = 0; profile->kind == PROFILE_LLVM_IR && !needed && i < profile->functions.count;
         i++) {
        const char *name = profile->functions.items[i].name;

        needed = rename_for_separator(&arena, &(SeparatorChange){profile, separator}, name) != name;
    }
    needed |= arena.exhausted;
    arena_free(&arena);
    return needed;
}

bool llvm_change_separator(const Profile *profile, char separator, const Progress *progress,
                           Profile *renamed, Error *error)
{
    return rename_with(profile, rename_for_separator, &(SeparatorChange){profile, separator},
                       progress, renamed, error);
}

/* GCC's CRC-32 runs from the high bit, unlike zlib's, and takes in the terminator. */
static uint32_t gcc_crc(uint32_t crc, const char *text)
{
    do {
        crc ^= (uint32_t)(uint8_t)*text << 24;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? 0x04c11db7 : 0);
    } while (*text++);
    return crc;
}

static uint64_t id_of(uint32_t crc)
{
    return crc & INT32_MAX ? crc & INT32_MAX : 1;
}

uint64_t gcc_public_id(const char *name)
{
    return id_of(gcc_crc(0, name));
}

uint64_t gcc_static_id(const char *file, const char *name, const char *stem)
{
    return id_of(gcc_crc(gcc_crc(gcc_crc(0, file), name), stem));
}

const char *gcc_static_file(const Unit *unit, const Function *function)
{
    if (!function->name || !unit->paths.source)
        return NULL;

    /* -ffile-prefix-map changes the file in the notes, but not in the id. */
    const char *spellings[] = {function->file, unit->paths.source};
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (gcc_static_id(spellings[i], function->name, unit->paths.stem) == function->id)
            return spellings[i];
    return NULL;
}
