#include "profile/namesakes.h"

#include "base/digest.h"
#include "profile/sum.h"

#include <string.h>

#define TAG_MARK " @"
#define PART_MARK "@"

/* A tag has none of the characters by which a name is taken apart. */
static char in_tag(char character)
{
    if (character == '/')
        return '#';
    if (character && strchr("#@;:]\n\r", character))
        return '_';
    return character;
}

const char *owner_tag(Arena *arena, const char *path)
{
    char *tag = arena_copy(arena, path, strlen(path) + 1, 1);

    for (char *at = tag; at && *at; at++)
        *at = in_tag(*at);
    return tag ? tag : "";
}

bool owner_has_tag(const char *path, const char *tag)
{
    while (path && *path && in_tag(*path) == *tag)
        path++, tag++;
    return path && !*path && !*tag;
}

const char *owner_path(Arena *arena, const char *tag)
{
    char *path = arena_copy(arena, tag, strlen(tag) + 1, 1);

    for (char *at = path; at && (at = strchr(at, '#'));)
        *at = '/';
    return path ? path : "";
}

const char *name_with_tag(Arena *arena, const char *name, const char *tag)
{
    return arena_format(arena, "%s" TAG_MARK "%s", name, tag);
}

/* The path before a static function's name may hold the mark too. */
const char *tag_of_name(const char *name)
{
    const char *at = name ? strrchr(name, '@') : NULL;

    if (at && at > name && at[-1] == *PART_MARK)
        at--;
    return at && at > name + 1 && at[-1] == *TAG_MARK && !strpbrk(at, ";:") ? at + 1 : NULL;
}

const char *name_without_tag(Arena *arena, const char *name)
{
    const char *tag = tag_of_name(name);

    return tag ? arena_text_n(arena, name, (size_t)(tag - name) - strlen(TAG_MARK)) : name;
}

bool name_is_part(const char *name)
{
    const char *tag = tag_of_name(name);

    return tag && *tag == *PART_MARK;
}

static void rename_function(Function *function, const char *name)
{
    function->name = name;
    function->id = digest_name(name);
}

static bool finish_renaming(Profile *profile)
{
    profile->sorted = false;
    return !profile->arena.exhausted && profile_index_functions(profile);
}

bool namesakes_tag(Profile *profile, OwnerLookup *lookup, const void *context)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        Function *function = &profile->functions.items[i];
        const char *tag = lookup(context, function);

        if (!tag)
            continue;
        profile_add_symbol(profile, (Symbol){function->id, function->name, false});
        rename_function(function, name_with_tag(&profile->arena, function->name, tag));
    }
    return finish_renaming(profile);
}

static Function *find_plain(Profile *profile, const Function *namesake)
{
    return profile_find(profile, 0, digest_name(name_without_tag(&profile->arena, namesake->name)),
                        namesake->hash);
}

/* The record that gives way stays under another name, so that every compile has one summary. */
bool namesakes_claim(Profile *profile, const Words *tags)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        Function *function = &profile->functions.items[i];
        const char *tagged = function->name, *tag = tag_of_name(tagged);

        if (!tag || !words_contain(tags, tag))
            continue;

        Function *plain = find_plain(profile, function);
        if (plain)
            rename_function(plain, name_with_tag(&profile->arena, plain->name, "#"));
        rename_function(function, name_without_tag(&profile->arena, tagged));
    }
    return finish_renaming(profile);
}

bool profile_has_namesakes(const Profile *profile)
{
    for (size_t i = 0; profile->kind == PROFILE_LLVM_IR && i < profile->functions.count; i++)
        if (tag_of_name(profile->functions.items[i].name))
            return true;
    return false;
}

bool namesakes_add_sums(const Profile *profile, Profile *copy, Error *error)
{
    Profile sums = {.kind = profile->kind, .traits = profile->traits};
    bool ok = sum_copy_profile(profile, copy, error);

    for (size_t i = 0; ok && i < copy->functions.count; i++) {
        Function *function = &copy->functions.items[i], plain = *function;
        const char *tag = tag_of_name(function->name);

        if (!tag)
            continue;
        rename_function(&plain, name_without_tag(&copy->arena, function->name));
        rename_function(function,
                        arena_format(&copy->arena, "%s" TAG_MARK PART_MARK "%s", plain.name, tag));
        ok = profile_add_function(&sums, &plain, error);
    }
    ok = ok && (finish_renaming(copy) || FAIL_MEMORY(error));
    for (size_t i = 0; ok && i < sums.functions.count; i++)
        ok = profile_add_function(copy, &sums.functions.items[i], error);
    copy->summarized = profile;
    profile_free(&sums);
    return ok;
}

static void take_off(uint64_t *count, uint64_t part)
{
    *count -= part < *count ? part : *count;
}

static void subtract_site(ValueSite *sum, const ValueSite *part)
{
    size_t kept = 0;

    for (size_t i = 0; i < sum->count; i++) {
        for (size_t j = 0; j < part->count; j++)
            if (part->items[j].value == sum->items[i].value)
                take_off(&sum->items[i].count, part->items[j].count);
        if (sum->items[i].count)
            sum->items[kept++] = sum->items[i];
    }
    sum->count = kept;
}

static void subtract(Function *sum, const Function *part)
{
    for (size_t i = 0; i < sum->counters[COUNTERS_FLOW].count; i++)
        take_off(&sum->counters[COUNTERS_FLOW].items[i], part->counters[COUNTERS_FLOW].items[i]);
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        for (size_t i = 0; i < sum->sites[kind].count && i < part->sites[kind].count; i++)
            subtract_site(&sum->sites[kind].items[i], &part->sites[kind].items[i]);
}

bool namesakes_remove_sums(Profile *profile)
{
    Arena *arena = &profile->arena;
    Function *functions = profile->functions.items;
    bool *is_sum = arena_alloc(arena, profile->functions.count, sizeof *is_sum);
    size_t kept = 0;

    if (!is_sum)
        return false;
    for (size_t i = 0; i < profile->functions.count; i++) {
        const char *name = functions[i].name;

        if (!name_is_part(name))
            continue;

        Function *sum = find_plain(profile, &functions[i]);
        if (sum && function_same_shape(sum, &functions[i])) {
            subtract(sum, &functions[i]);
            is_sum[sum - functions] = true;
        }
        rename_function(&functions[i], name_with_tag(arena, name_without_tag(arena, name),
                                                     tag_of_name(name) + strlen(PART_MARK)));
    }
    for (size_t i = 0; i < profile->functions.count; i++)
        if (!is_sum[i] || function_weight(&functions[i]))
            functions[kept++] = functions[i];
    profile->functions.count = kept;
    return finish_renaming(profile);
}
