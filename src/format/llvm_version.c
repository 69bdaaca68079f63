/* Which indexed version suits a profile and its reader, and what is lost in it.
 *
 * The version is more than a layout. Clang chooses by it how to hash a function for a front-end
 * profile, and llvm-cov how to read MC/DC bitmaps, so the newest is not always right. */
#include "format/llvm_shared.h"

#include "base/digest.h"
#include "profile/namesakes.h"

enum { FIRST_WITH_BYTE_COVERAGE = 14, FIRST_WITH_LOOP_ENTRIES = 20 };

typedef struct {
    size_t bitmaps, vtable_sites, trimmed_sites;
    size_t nameless;   /* call targets, vtables and trace entries that have only an id */
    size_t text_names; /* call targets and trace entries whose name only text can hold */
    size_t digest_hashes;
    size_t twins; /* functions that are there with a long hash and with the short one */
    bool long_hashes;
    Table plain_ids; /* of namesakes, whose records hold those names too; only during the survey */
} Contents;

unsigned llvm_release_version(int release)
{
    if (release >= 22)
        return 13;
    if (release >= 19)
        return 12;
    return release > 14 ? (unsigned)release - 7 : INDEXED_OLDEST_WRITTEN;
}

/* A front-end hash packs up to ten statement codes, of six bits each, or else is an MD5. */
static bool is_digest(uint64_t hash)
{
    enum { LAST_CODE = 32 };

    if (!(hash >> 48))
        return false;
    for (; hash; hash >>= 6)
        if (!(hash & 63) || (hash & 63) > LAST_CODE)
            return true;
    return false;
}

static void survey_name(const Profile *profile, uint64_t id, bool is_vtable, Contents *contents)
{
    size_t probe = 0;

    if (!id || profile_next_version(profile, 0, id, &probe) || table_has(&contents->plain_ids, id))
        return;
    if (!table_has(&profile->symbol_index, id))
        contents->nameless++;
    else if (!is_vtable)
        contents->text_names++;
}

static void survey_sites(const Profile *profile, const Function *function, Contents *contents)
{
    for (int kind = 0; kind < LLVM_VALUE_KINDS; kind++) {
        for (size_t i = 0; i < function->sites[kind].count; i++) {
            const ValueSite *site = &function->sites[kind].items[i];

            contents->trimmed_sites += site->count > LLVM_VALUES_PER_SITE;
            for (size_t j = 0; kind != VALUES_MEMOP_SIZE && j < llvm_values_kept(site); j++)
                survey_name(profile, site->items[j].value, kind == VALUES_VTABLE, contents);
        }
    }
}

static Contents survey(const Profile *profile)
{
    bool front_end = profile->kind == PROFILE_LLVM_FRONT_END;
    Contents contents = {0};
    Arena arena = {0};

    for (size_t i = 0; profile->symbols.count && i < profile->functions.count; i++) {
        const char *name = profile->functions.items[i].name;

        if (tag_of_name(name))
            table_add_once(&arena, &contents.plain_ids, digest_name(name_without_tag(&arena, name)),
                           0);
    }
    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];

        contents.bitmaps += function->counters[COUNTERS_CONDITIONS].count > 0;
        contents.vtable_sites += function->sites[VALUES_VTABLE].count;
        contents.long_hashes |= front_end && function->hash >> 60;
        contents.digest_hashes += front_end && is_digest(function->hash);
        contents.twins += front_end && function->hash >> 60 &&
                          profile_find(profile, 0, function->id, function->hash & HASH_SHORT_MASK);
        survey_sites(profile, function, &contents);
    }
    for (size_t i = 0; i < profile->traces.count; i++)
        for (size_t j = 0; j < profile->traces.items[i].ids.count; j++)
            survey_name(profile, profile->traces.items[i].ids.items[j], false, &contents);
    arena_free(&arena);
    return contents;
}

static bool is_before(const Profile *profile, unsigned version)
{
    return profile->dialect && profile->dialect < version;
}

/* Clang 22 cuts front-end hashes to 60 bits, but its raw and text profiles look like Clang 19's.
 * Each MD5 that happens to be short makes it 16 times as likely. */
static bool has_short_hashes(const Profile *profile, const Contents *contents)
{
    return contents->digest_hashes && !contents->long_hashes &&
           !is_before(profile, INDEXED_SHORT_HASHES);
}

static unsigned least_version(const Profile *profile, const Contents *contents)
{
    /* One is too little to go by, since older readers refuse the whole file. */
    if (has_short_hashes(profile, contents) && contents->digest_hashes > 1)
        return INDEXED_SHORT_HASHES;
    if (contents->vtable_sites || profile->traits & TRAIT_LOOP_ENTRIES)
        return INDEXED_VTABLES;
    if (contents->bitmaps)
        return profile->dialect == INDEXED_BITMAPS ? INDEXED_BITMAPS : INDEXED_VTABLES;
    if (profile->traits & TRAIT_TEMPORAL)
        return INDEXED_TRACES;
    /* The compiler that made a profile must be able to use it; ids can travel in the note. */
    if (profile->binary_ids.count && !is_before(profile, INDEXED_BINARY_IDS))
        return INDEXED_BINARY_IDS;
    return INDEXED_OLDEST_WRITTEN;
}

unsigned llvm_least_version(const Profile *profile)
{
    Contents contents = survey(profile);

    return least_version(profile, &contents);
}

static unsigned version_for(const Profile *profile, const Contents *contents, int release,
                            const Progress *progress)
{
    unsigned newest = llvm_release_version(release), version = newest;

    if (contents->long_hashes || (contents->digest_hashes && !has_short_hashes(profile, contents)))
        version = INDEXED_SHORT_HASHES - 1;
    if (contents->bitmaps && profile->dialect == INDEXED_BITMAPS)
        version = INDEXED_BITMAPS;
    if (version >= newest)
        return newest;
    progress_tell(progress, PROGRESS_NOTE,
                  "writing indexed version %u, since with version %u LLVM %d would misread this "
                  "older profile's %s",
                  version, newest, release, version == INDEXED_BITMAPS ? "bitmaps" : "hashes");
    return version;
}

static void warn_of_version(const Profile *profile, const Contents *contents, unsigned version,
                            const char *target, const Progress *progress)
{
    unsigned bitmap_version =
        profile->dialect == INDEXED_BITMAPS ? INDEXED_BITMAPS : INDEXED_VTABLES;

    if (contents->vtable_sites && version < INDEXED_VTABLES)
        progress_tell(progress, PROGRESS_WARNING,
                      "%s cannot hold vtable profiles, which need LLVM 19: left out %zu site%s",
                      target, contents->vtable_sites, plural(contents->vtable_sites));
    if (contents->bitmaps && version < bitmap_version)
        progress_tell(progress, PROGRESS_WARNING,
                      "%s cannot hold these MC/DC bitmaps, which need LLVM %u: left out those of "
                      "%zu function%s",
                      target, bitmap_version + 7, contents->bitmaps, plural(contents->bitmaps));
    if (profile->traits & TRAIT_TEMPORAL && version < INDEXED_TRACES)
        progress_tell(progress, PROGRESS_WARNING,
                      "%s cannot hold temporal traces, which need LLVM 17: left out %zu", target,
                      profile->traces.count);
    if (contents->trimmed_sites)
        progress_tell(progress, PROGRESS_WARNING,
                      "LLVM keeps %d values for a site: left out the rarer ones of %zu site%s",
                      LLVM_VALUES_PER_SITE, contents->trimmed_sites,
                      plural(contents->trimmed_sites));
    if (profile->kind == PROFILE_LLVM_FRONT_END && is_before(profile, INDEXED_OLDEST_WRITTEN))
        progress_tell(progress, PROGRESS_WARNING,
                      "%s cannot say that these front-end counts are from before LLVM 12, so Clang "
                      "will pass over some functions; llvm-cov is not affected",
                      target);
}

static void warn_of_indexed(const Profile *profile, const Contents *contents, unsigned version,
                            int release, const Progress *progress)
{
    if (profile->binary_ids.count && version < INDEXED_BINARY_IDS)
        progress_tell(progress, release ? PROGRESS_WARNING : PROGRESS_NOTE,
                      "indexed version %u cannot hold binary ids, which need LLVM 16: only Hone "
                      "will see them",
                      version);
    if (contents->text_names)
        progress_tell(progress, PROGRESS_WARNING,
                      "an indexed profile names only functions that have a record: kept just the "
                      "hash in %zu reference%s to others",
                      contents->text_names, plural(contents->text_names));
    if (contents->twins)
        progress_tell(progress, PROGRESS_WARNING,
                      "Clang 22 hashes %zu function%s otherwise than older releases, and compilers "
                      "will see only the older runs there; merge each release's runs by themselves",
                      contents->twins, plural(contents->twins));
    if (release && version < INDEXED_SHORT_HASHES && has_short_hashes(profile, contents))
        progress_tell(
            progress, contents->digest_hashes > 1 ? PROGRESS_WARNING : PROGRESS_NOTE,
            "the hashes look like Clang 22's; if they are, LLVM %d will pass over %zu function%s",
            release, contents->digest_hashes, plural(contents->digest_hashes));
    if (!release && version == INDEXED_SHORT_HASHES && profile->dialect)
        progress_tell(progress, PROGRESS_NOTE,
                      "the hashes look like Clang 22's, which need indexed version 13; if an older "
                      "compiler made them, name it with --for");
    else if (!release && has_short_hashes(profile, contents) && profile->dialect)
        progress_tell(progress, PROGRESS_NOTE,
                      "if Clang 22 or later made these counts, name it with --for, or it may pass "
                      "over one function");
}

static void warn_of_text(const Profile *profile, const Contents *contents, const Progress *progress)
{
    if (contents->nameless)
        progress_tell(progress, PROGRESS_WARNING,
                      "text needs names: %zu reference%s to functions or vtables that have only a "
                      "hash became unknown",
                      contents->nameless, plural(contents->nameless));
    if (profile->traits & TRAIT_ENTRIES_ONLY)
        progress_tell(progress, PROGRESS_WARNING,
                      "text has no flag for function entries only: only Hone will see it");
}

bool llvm_choose_version(const Profile *profile, int release, bool text, const Progress *progress,
                         unsigned *version, Error *error)
{
    Trait unknown = profile->traits & TRAIT_LOOP_ENTRIES ? TRAIT_LOOP_ENTRIES : TRAIT_BYTE_COVERAGE;
    int first = unknown == TRAIT_LOOP_ENTRIES ? FIRST_WITH_LOOP_ENTRIES : FIRST_WITH_BYTE_COVERAGE;

    if (release && release < LLVM_OLDEST_TARGET)
        return FAIL(error, "Hone writes profiles for LLVM %d and later, not for LLVM %d",
                    LLVM_OLDEST_TARGET, release);
    if (release && release < first && profile->traits & unknown)
        return FAIL(error, "LLVM %d would misread this profile (%s); it needs LLVM %d or later",
                    release, trait_name(unknown), first);

    Contents contents = survey(profile);
    Arena arena = {0};
    if (text)
        *version = release ? llvm_release_version(release) : INDEXED_NEWEST;
    else
        *version = release ? version_for(profile, &contents, release, progress)
                           : least_version(profile, &contents);
    warn_of_version(profile, &contents, *version,
                    !text     ? arena_format(&arena, "indexed version %u", *version)
                    : release ? arena_format(&arena, "text for LLVM %d", release)
                              : "text",
                    progress);
    if (text)
        warn_of_text(profile, &contents, progress);
    else
        warn_of_indexed(profile, &contents, *version, release, progress);
    arena_free(&arena);
    return true;
}
