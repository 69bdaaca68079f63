#include "toolchain/binary.h"

#include "abi/notes.h"
#include "abi/sampled.h"
#include "format/elf.h"
#include "store/binaries.h"

#include <elf.h>

/* Texts are sought in two pieces, so that Hone's own binary does not hold them. */
static bool holds(Bytes bytes, const char *start, const char *rest)
{
    const uint8_t *end = bytes.data + bytes.size, *at = bytes.data;

    while (at && (at = memmem(at, (size_t)(end - at), start, strlen(start)))) {
        at += strlen(start);
        if (bytes_start_with((Bytes){at, (size_t)(end - at)}, rest, strlen(rest)))
            return true;
    }
    return false;
}

static bool loads_text(const ElfFile *elf, const char *start, const char *rest)
{
    for (size_t i = 0; i < elf->segments.count; i++)
        if (holds(elf->segments.items[i].contents, start, rest))
            return true;
    return false;
}

static bool names_symbol(const ElfFile *elf, const char *start, const char *rest)
{
    for (size_t i = 0; i < elf->sections.count; i++)
        if (elf->sections.items[i].type == SHT_STRTAB &&
            holds(elf->sections.items[i].contents, start, rest))
            return true;
    return false;
}

/* gcov's counters have no section of their own. What stripping leaves is its runtime's messages. */
static Words find_instrumentation(Arena *arena, const ElfFile *elf)
{
    Words kinds = {0};

    if (elf_find_section(elf, "__llvm_covmap"))
        words_add(arena, &kinds, "LLVM coverage");
    else if (elf_find_section(elf, "__llvm_prf_cnts") ||
             (!elf->sections.count && loads_text(elf, "LLVM Profile ", "Error: ")))
        words_add(arena, &kinds, "LLVM");
    if (loads_text(elf, "profiling: %s: ", "cannot open") ||
        names_symbol(elf, "llvm_gcda_", "start_file"))
        words_add(arena, &kinds, "LLVM gcov");
    if (loads_text(elf, "profiling:%s:", "Cannot open") ||
        names_symbol(elf, "__gcov_", "merge_add"))
        words_add(arena, &kinds, "GCC");
    return kinds;
}

static bool read_binary(Arena *arena, Bytes bytes, Binary *binary, Error *error)
{
    ElfFile elf;

    if (!elf_read(arena, bytes, &elf, error))
        return false;

    Bytes id = elf_build_id(&elf), stamp = elf_find_note(&elf, NOTE_OWNER, NOTE_STAMP);
    if (stamp.size && !stamp_read(arena, stamp, &binary->stamp, error))
        return false;
    if (id.size)
        binary->build_id = (Bytes){arena_copy(arena, id.data, id.size, 1), id.size};
    binary->instrumentation = find_instrumentation(arena, &elf);
    binary->instrumented =
        binary->instrumentation.count || text_equal(binary->stamp.mode, "instrument");
    binary->sampled = elf.sections.count ? elf_find_section(&elf, RECORDS_SECTION) != NULL
                                         : text_equal(binary->stamp.mode, "sample");
    binary->optimized = binary->stamp.profile;
    return arena_check(arena, error);
}

bool binary_examine(Arena *arena, const char *path, Binary *binary, Error *error)
{
    Input input = {.may_map = true};
    bool ok = input_open(&input, path, error);

    *binary = (Binary){.path = path};
    if (ok) {
        ok = read_binary(arena, input.bytes, binary, error) || FAIL_IN(error, "%s", path);
        ok = input_close(&input, error) && ok;
    }
    input_free(&input);
    return ok;
}

static bool measure_profile(Store *store, Binary *binary, Error *error)
{
    Profile profile = {0};
    bool ok = store_get_profile(store, binary->profile_build.profile, &profile, error);

    binary->profile_functions = profile.functions.count;
    binary->profile_counts = profile_weight(&profile);
    profile_free(&profile);
    return ok;
}

bool binary_look_up(Store *store, Arena *arena, Binary *binary, Error *error)
{
    const char *digest = binary->stamp.profile;
    int64_t build;

    if (!store_find_binary(store, binary->build_id, &build, error) ||
        !store_get_build(store, arena, build, &binary->build, error))
        return false;
    if (!digest)
        return true;
    if (text_equal(binary->build.profile_digest, digest))
        binary->profile_build = binary->build;
    else if (!store_find_optimized(store, arena, digest, &binary->profile_build, error))
        return false;
    return !binary->profile_build.id || measure_profile(store, binary, error);
}

const char *binary_manner(const Binary *binary)
{
    return binary->instrumented ? "instrumented"
           : binary->sampled    ? "sampled"
           : binary->optimized  ? "optimized"
                                : "unknown";
}
