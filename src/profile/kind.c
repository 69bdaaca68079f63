/* What a profile's counters mean, in words, and which profiles go together. */
#include "profile/profile.h"

#include "base/text.h"

const char *profile_kind_name(ProfileKind kind)
{
    static const char *const names[] = {"empty", "LLVM IR", "LLVM front-end", "GCC"};

    return names[kind];
}

const char *trait_name(Trait trait)
{
    static const char *const names[] = {"entry-first",       "loop entries",
                                        "byte coverage",     "function entries only",
                                        "context-sensitive", "temporal"};

    return names[__builtin_ctz(trait)];
}

const char *profile_describe_kind(Arena *arena, ProfileKind kind, unsigned traits)
{
    Words words = {0};

    words_add(arena, &words, profile_kind_name(kind));
    for (unsigned trait = 1; trait <= TRAIT_TEMPORAL; trait *= 2)
        if (traits & trait)
            words_add(arena, &words, trait_name((Trait)trait));
    return words_join(arena, &words, ", ");
}

int gcc_version_major(uint32_t version)
{
    return ((int)(version >> 24) - 'A') * 10 + (int)(version >> 16 & 0xff) - '0';
}

int profile_gcc_release(const Profile *profile)
{
    return profile->units.count ? gcc_version_major(profile->units.items[0].version) : 0;
}

static const char *describe_meaning(Arena *arena, const Profile *profile)
{
    if (profile->kind == PROFILE_GCC)
        return arena_format(arena, "GCC %d counts", profile_gcc_release(profile));
    return arena_format(
        arena, "%s%s",
        profile_describe_kind(arena, profile->kind, profile->traits & TRAITS_OF_MEANING),
        profile->traits & TRAIT_BYTE_COVERAGE ? "" : " counts");
}

bool profile_compatible(const Profile *a, const char *a_name, const Profile *b, const char *b_name,
                        Error *error)
{
    if (a->kind == PROFILE_EMPTY || b->kind == PROFILE_EMPTY ||
        (a->kind == b->kind && !((a->traits ^ b->traits) & TRAITS_OF_MEANING) &&
         profile_gcc_release(a) == profile_gcc_release(b)))
        return true;

    Arena arena = {0};
    error_set(error, ERROR_MISMATCH,
              "%s (%s) does not go with %s (%s): their counters mean different things; "
              "keep the two kinds apart",
              b_name, describe_meaning(&arena, b), a_name, describe_meaning(&arena, a));
    arena_free(&arena);
    return false;
}
