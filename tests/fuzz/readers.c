/* The fuzz target of the reader named READER. A refusal must give a reason, and whatever is read
 * must be written and then read back to the same bytes. */
#include "fuzz.h"

#include "analysis/carry.h"
#include "analysis/compare.h"
#include "base/file.h"
#include "base/path.h"
#include "format/bundle.h"
#include "format/elf.h"
#include "format/gcc.h"
#include "format/llvm.h"
#include "format/llvm_map.h"
#include "format/profile_files.h"
#include "format/spool.h"
#include "pause/findings.h"
#include "profile/flow.h"
#include "profile/wild.h"
#include "workflow/add.h"
#include "workflow/export.h"

#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

static void require(bool condition, const char *what, const Error *error)
{
    if (condition)
        return;
    fprintf(stderr, "%s: %s\n", what, error->message);
    abort();
}

static void check_refusal(const Error *error)
{
    require(error->code == ERROR_FAILED && strlen(error->message) > 10, "a poor refusal", error);
}

static void note_cut_counts(void *context, ProgressKind kind, const char *text)
{
    *(bool *)context |= kind == PROGRESS_WARNING && strstr(text, "2^63");
}

static void check_round_trip(Profile *profile, ProfileFormat format)
{
    ProfileFiles first = {0}, second = {0};
    Profile copy = {0};
    Error error = {0};
    bool cut = false;
    Progress progress = {.tell = note_cut_counts, .context = &cut};

    /* Adding can make a count wild, and its function is then left out when it is read. */
    if (wild_find(profile))
        return;
    if (!profile_encode(&profile->arena, profile,
                        &(ProfileTarget){.format = format, .progress = &progress}, &first,
                        &error)) {
        require(format == FORMAT_TEXT, "cannot write", &error);
        return;
    }
    require(profile_decode(&first.items[0], NULL, &copy, &error), "cannot read back", &error);
    require(cut || profile_weight(&copy) == profile_weight(profile), "the counts changed", &error);
    require(profile_encode(&copy.arena, &copy, &(ProfileTarget){.format = format}, &second, &error),
            "cannot write again", &error);
    /* Text reorders the targets whose hashes it loses, and a cut those that it makes equal. */
    require(format == FORMAT_TEXT || cut ||
                !bytes_compare(first.items[0].counts, second.items[0].counts),
            "the bytes changed", &error);
    profile_free(&copy);
}

/* A few bytes of a .gcda can stand for a million zeros, which would only slow the search. */
static bool is_small(const Sum *sum)
{
    return totals_count(&sum->catalog.totals) < 20000;
}

static void check_profile(const ProfileFile *file)
{
    ProfileDifference difference = {0};
    Profile profile = {0};
    Sum sum = {0};
    Error error = {0};

    if (!profile_decode_into(file, "input", WEIGHT_ONE, NULL, &sum, &error)) {
        check_refusal(&error);
    } else if (is_small(&sum)) {
        /* The second time takes the short way, through what the sum has learnt. */
        require(profile_decode_into(file, "input", (Weight){0, 500000000}, NULL, &sum, &error),
                "cannot add twice", &error);
        require(sum_finish(&sum, NULL, &profile, &error), "cannot finish", &error);
        require(profiles_compare(&profile, &profile, &difference, &error) &&
                    !difference.functions.count,
                "differs from itself", &error);
        if (profile.kind != PROFILE_GCC)
            check_round_trip(&profile, FORMAT_TEXT);
        check_round_trip(&profile, FORMAT_FITTING);
    }
    profile_difference_free(&difference);
    profile_free(&profile);
    sum_free(&sum);
}

/* Whatever graphs are read, the counts of one must be carried to the next, or dropped. */
static void check_carrying(ProgramMap *map)
{
    enum { MOST_BLOCKS = 2000 };
    Arena *arena = &map->arena;

    for (size_t i = 1; i < map->functions.count; i++) {
        const MappedFunction *from = &map->functions.items[i - 1];
        Version older = version_of_mapped(arena, from, NULL);
        Version newer = version_of_mapped(arena, from + 1, NULL);

        if (from->counter_count > MOST_BLOCKS || from[1].counter_count > MOST_BLOCKS)
            continue;

        uint64_t *counters = arena_alloc(arena, from->counter_count, sizeof *counters);
        for (size_t j = 0; counters && j < from->counter_count; j++)
            counters[j] = table_mix(from->hash, j) % 7 * j;
        older.function = &(Function){.counters[COUNTERS_FLOW] = {counters, from->counter_count}};
        older.symbol = newer.symbol;
        older.global = newer.global = true;
        require(counters &&
                    carry_functions(arena, &(Versions){&older, 1, 0}, &(Versions){&newer, 1, 0}),
                "cannot carry", &(Error){0});
    }
}

static void check_notes(Bytes bytes)
{
    ProgramMap map = {0};
    Error error = {0};

    if (gcno_read(bytes, &map, &error))
        check_carrying(&map);
    else
        check_refusal(&error);
    program_map_free(&map);
}

/* Whatever graph is read, the solver must cope with it. */
static void check_flow(Arena *arena, const MappedFunction *function)
{
    uint64_t *counters = arena_alloc(arena, function->edges.count, sizeof *counters);
    bool changed;

    for (size_t i = 0; counters && i < function->edges.count; i++)
        counters[i] = table_mix(function->hash, i) % 7 * i;
    require(counters && flow_restore(arena, function, counters, &changed), "cannot restore flow",
            &(Error){0});
}

static void check_map(Bytes bytes)
{
    ProgramMap map = {0}, copy = {0};
    Buffer first = {0}, second = {0};
    Error error = {0};

    if (llvm_map_read(bytes, &map, &error)) {
        for (size_t i = 0; i < map.functions.count; i++)
            check_flow(&map.arena, &map.functions.items[i]);
        check_carrying(&map);
        llvm_map_write(&map, &first);
        require(llvm_map_read(buffer_bytes(&first), &copy, &error), "cannot read back", &error);
        llvm_map_write(&copy, &second);
        require(!bytes_compare(buffer_bytes(&first), buffer_bytes(&second)), "the bytes changed",
                &error);
    } else {
        check_refusal(&error);
    }
    buffer_free(&first);
    buffer_free(&second);
    program_map_free(&map);
    program_map_free(&copy);
}

static void check_bundle(Bytes bytes)
{
    Bundle bundle = {0}, copy = {0};
    ProgramMap map = {0};
    Buffer written = {0};
    Error error = {0};

    if (bundle_read(bytes, &bundle, &error) && bundle_add_maps(&bundle, &map, &error)) {
        bundle_write(&bundle, &written);
        require(bundle_read(buffer_bytes(&written), &copy, &error), "cannot read back", &error);
    } else {
        check_refusal(&error);
    }
    buffer_free(&written);
    program_map_free(&map);
    bundle_free(&bundle);
    bundle_free(&copy);
}

/* A checksum would stop nearly every mutation, so the input is also tried as unpacked contents. */
static void check_contents(Bytes plain, const char *magic, unsigned version, void (*check)(Bytes))
{
    Buffer piece = {0};
    uLongf size = compressBound(plain.size);
    uint8_t *packed = malloc(size);

    if (packed && compress2(packed, &size, plain.data, plain.size, Z_NO_COMPRESSION) == Z_OK) {
        buffer_text(&piece, magic);
        buffer_uleb128(&piece, version);
        buffer_uleb128(&piece, plain.size);
        buffer_uleb128(&piece, size);
        buffer_add(&piece, packed, size);
        check(buffer_bytes(&piece));
    }
    buffer_free(&piece);
    free(packed);
}

static void check_binary(Bytes bytes)
{
    Arena arena = {0};
    ElfFile elf;
    Error error = {0};

    if (elf_read(&arena, bytes, &elf, &error))
        require(elf_build_id(&elf).size <= bytes.size, "the build id lies outside", &error);
    else
        check_refusal(&error);
    arena_free(&arena);
}

static void check_recording(Bytes bytes)
{
    Recording recording = {0}, copy = {0};
    Findings findings = {0};
    Words patterns = {0};
    Error error = {0};

    words_add(&recording.arena, &patterns, "main;*.c:1*");
    if (recording_decode(bytes, &recording, &error)) {
        require(findings_make(&recording, &patterns, &findings, &error), "no findings", &error);
        require(recording_decode(recording_encode(&recording.arena, &recording), &copy, &error),
                "cannot read back", &error);
    } else {
        check_refusal(&error);
    }
    findings_free(&findings);
    recording_free(&recording);
    recording_free(&copy);
}

/* A fault of the other store may only skip it or its runs. What was taken must not be taken a
 * second time, and must not stop an export with anything worse than a reason. */
static void check_store(Bytes bytes)
{
    Arena arena = {0};
    Store store = {0};
    Export exported = {0};
    Addition first, second;
    Words paths = {0};
    Error error = {0};
    const char *folder;

    require(folder_create_temporary(&arena, NULL, "hone-fuzz", &folder, &error) &&
                file_write(path_join(&arena, folder, STORE_FILE), bytes, &error) &&
                store_open_scratch(&store, &error),
            "cannot prepare", &error);
    words_add(&arena, &paths, path_join(&arena, folder, STORE_FILE));
    if (add_profiles(&store, &arena, &paths, &(AddRequest){0}, &first, &error)) {
        require(add_profiles(&store, &arena, &paths, &(AddRequest){0}, &second, &error) &&
                    !second.added,
                "added twice", &error);
        if (!export_gather(&store, &(MergeRequest){.method = USUAL_METHOD}, false, &exported,
                           &error))
            require(error.code != ERROR_MEMORY && strlen(error.message) > 10, "cannot export",
                    &error);
    } else {
        require(strstr(error.message, "nothing was added"), "the store was harmed", &error);
    }
    export_free(&exported);
    store_close(&store);
    folder_remove(folder);
    arena_free(&arena);
}

/* The counts that a .hmap is tried on: GCC 12, the stamp 1, and the function 7 with one count. */
static const uint32_t small_gcda[] = {0x67636461, 0x4232322a, 1,          0, 0x01000000, 12, 7,
                                      0,          0,          0x01a10000, 8, 5,          0,  0};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const struct {
        const char *name;
        bool (*recognize)(Bytes);
    } readers[] = {{"raw", llvm_raw_recognize},
                   {"indexed", llvm_indexed_recognize},
                   {"text", llvm_text_recognize},
                   {"gcda", gcda_recognize},
                   {"spool", spool_recognize}};
    Bytes bytes = {data, size};

    if (text_equal(READER, "recording"))
        check_recording(bytes);
    if (text_equal(READER, "store"))
        check_store(bytes);
    if (text_equal(READER, "gcno"))
        check_notes(bytes);
    if (text_equal(READER, "elf") && elf_recognize(bytes))
        check_binary(bytes);
    if (text_equal(READER, "map")) {
        check_map(bytes);
        for (unsigned version = 1; version <= LLVM_MAP_VERSION; version++)
            check_contents(bytes, LLVM_MAP_MAGIC, version, check_map);
    }
    if (text_equal(READER, "bundle")) {
        check_bundle(bytes);
        for (unsigned version = 1; version <= BUNDLE_VERSION; version++)
            check_contents(bytes, BUNDLE_MAGIC, version, check_bundle);
    }
    if (text_equal(READER, "hmap"))
        check_profile(
            &(ProfileFile){"a.gcda", {(const uint8_t *)small_gcda, sizeof small_gcda}, bytes});
    for (size_t i = 0; i < COUNT_OF(readers); i++)
        if (text_equal(READER, readers[i].name) && readers[i].recognize(bytes))
            check_profile(&(ProfileFile){.name = "a.gcda", .counts = bytes});
    return 0;
}
