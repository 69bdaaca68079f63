/* Seeded random profiles. Those of one `kind` are runs of one program: each has some of its
 * functions, with counts of its own. */
#ifndef HONE_TESTS_PROFILES_H
#define HONE_TESTS_PROFILES_H

#include "unit.h"

#include "base/digest.h"
#include "format/profile_files.h"

enum { GCC_11 = 0x4231332a, GCC_12 = 0x4232322a, GCC_16 = 0x4236322a, FUNCTIONS = 24 };

typedef struct {
    ProfileKind kind;
    unsigned traits;
    uint32_t gcc_version;
} Sort;

static const Sort sorts[] = {
    {.kind = PROFILE_LLVM_IR},
    {.kind = PROFILE_LLVM_IR,
     .traits = TRAIT_CONTEXT_SENSITIVE | TRAIT_ENTRY_FIRST | TRAIT_TEMPORAL},
    {.kind = PROFILE_LLVM_IR, .traits = TRAIT_BYTE_COVERAGE | TRAIT_ENTRIES_ONLY},
    {.kind = PROFILE_LLVM_FRONT_END},
    {.kind = PROFILE_GCC, .gcc_version = GCC_11},
    {.kind = PROFILE_GCC, .gcc_version = GCC_12},
    {.kind = PROFILE_GCC, .gcc_version = GCC_16},
};

static inline const char *numbered_name(Arena *arena, unsigned number)
{
    return arena_format(arena, number % 2 ? "dir/a.c;f%u" : "f%u", number);
}

/* Such counts are sound only beside others like them, and from many runs. */
static inline bool is_huge(uint64_t most)
{
    return most > UINT64_C(1) << 36;
}

static inline uint64_t random_count(uint64_t *seed, uint64_t most)
{
    return next_random(seed) % 3 ? (next_random(seed) % most) >> next_random(seed) % 40 : 0;
}

static inline ValueSites random_sites(Profile *profile, ValueKind kind, size_t count,
                                      uint64_t *seed)
{
    bool gcc = profile->kind == PROFILE_GCC;
    ValueSites sites = {arena_alloc(&profile->arena, count, sizeof(ValueSite)), count};

    for (size_t i = 0; i < count; i++) {
        ValueSite *site = &sites.items[i];

        site->items = arena_alloc(&profile->arena, 6, sizeof(ValueCount));
        site->executions = gcc ? 6000 : 0;
        site->overflowed = gcc && next_random(seed) % 9 == 0;
        for (unsigned number = 0; number < 6; number++) {
            const char *name = arena_format(&profile->arena,
                                            kind == VALUES_VTABLE ? "_ZTV1%u" : "f%u", 2 * number);
            bool named = !gcc && kind != VALUES_MEMOP_SIZE;
            /* The last two are unknown targets. */
            uint64_t value = !named ? number : number < 4 ? digest_name(name) : 0;

            if (next_random(seed) % 2)
                continue;
            if (kind == VALUES_VTABLE && value)
                profile_add_symbol(profile, (Symbol){value, name, true});
            site->items[site->count++] = (ValueCount){value, 1 + next_random(seed) % 999};
        }
    }
    return sites;
}

static inline void add_random_function(Profile *profile, unsigned number, uint64_t most,
                                       uint64_t *seed)
{
    bool gcc = profile->kind == PROFILE_GCC;
    uint64_t counts[COUNTER_KIND_COUNT][40];
    Function function = {.name = numbered_name(&profile->arena, number), .hash = number};
    Error error;

    function.id = gcc ? number + 1 : digest_name(function.name);
    if (gcc) {
        function.file = "a.c";
        function.line = 10 * number;
        function.position = number;
    } else if (profile->traits & TRAIT_CONTEXT_SENSITIVE && next_random(seed) % 2) {
        function.hash |= HASH_CONTEXT_SENSITIVE;
    }
    for (int kind = 0; kind < COUNTER_KIND_COUNT; kind++) {
        bool is_bitmap = profile->kind == PROFILE_LLVM_FRONT_END && kind == COUNTERS_CONDITIONS;
        size_t count = !kind ? 1 + number * 7 % 40 : gcc || is_bitmap ? number % 3 : 0;

        for (size_t i = 0; i < count; i++)
            counts[kind][i] = is_bitmap ? next_random(seed) % 256 : random_count(seed, most);
        function.counters[kind] = (Counters){counts[kind], count};
    }
    if (is_huge(most))
        counts[0][0] |= most / 2 + 1;
    for (int kind = 0; kind < VALUE_KIND_COUNT; kind++)
        if (gcc ? kind == VALUES_CALL_TARGET || kind == VALUES_OPERAND : kind != VALUES_OPERAND)
            function.sites[kind] =
                random_sites(profile, (ValueKind)kind, (number + kind) % 3, seed);
    assert_true(profile_add_function(profile, &function, &error));
}

/* Counts stay below `most`. */
static inline Profile random_profile(Sort sort, uint64_t most, uint64_t seed)
{
    Profile profile = {
        .kind = sort.kind, .traits = sort.traits, .provenance = {"some compiler", "-O2", true}};
    Unit unit = {"a.gcda",
                 {"/src", "a.c", "a"},
                 sort.gcc_version,
                 .stamp = (uint32_t)next_random(&seed),
                 .counter_tags = 0x3ff,
                 .record_count = FUNCTIONS,
                 .runs = is_huge(most) ? 1 << 26 : 1,
                 .sum_max = 1000};
    uint64_t id = next_random(&seed) % 5;
    Error error;

    if (sort.gcc_version)
        assert_true(profile_add_unit(&profile, &unit, &(size_t){0}, &error));
    else
        profile_add_binary_id(&profile, (Bytes){(const uint8_t *)&id, 1 + id});
    /* Call targets are among the first. */
    for (unsigned number = 0; number < FUNCTIONS; number++)
        if (number < 8 || next_random(&seed) % 4)
            add_random_function(&profile, number, most, &seed);
    if (sort.traits & TRAIT_TEMPORAL) {
        uint64_t ids[] = {digest_name("f0"), digest_name(numbered_name(&profile.arena, 1 + id))};

        *ARRAY_ADD(&profile.arena, &profile.traces) =
            (Trace){1, {arena_copy(&profile.arena, ids, 2, 8), 2}};
        profile.traces_seen = 1;
    }
    return profile;
}

static inline ProfileFile encode(Profile *profile, ProfileTarget target)
{
    ProfileFiles files = {0};
    Error error;

    assert_true(profile_encode(&profile->arena, profile, &target, &files, &error));
    assert_int_equal(files.count, 1);
    return files.count ? files.items[0] : (ProfileFile){0};
}

static inline void assert_same_profile(Profile *a, Profile *b)
{
    ProfileFile first = encode(a, (ProfileTarget){0}), second = encode(b, (ProfileTarget){0});

    assert_int_equal(bytes_compare(first.counts, second.counts), 0);
    assert_int_equal(bytes_compare(first.map, second.map), 0);
}

#endif
