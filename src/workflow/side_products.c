#include "workflow/side_products.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/binary.h"

#define LINK_IN_THE_BUILD                                                                          \
    "Make the --build command link it, as `make check TESTS=` does with Automake, so that the "    \
    "workload only runs it"

static bool list_changed(Arena *arena, const FileWatch *watch, Words *paths, Error *error)
{
    FolderFilter filter = {
        .skip = watch->store_folder, .changed_since_ns = watch->since_ns, .lenient = true};

    return folder_list(arena, watch->directory, filter, paths, error);
}

/* What compilers and build systems write for themselves differs from build to build. A name that
 * is missing here costs a build at worst. */
static bool is_data(const char *path)
{
    return !text_matches(path, LIST("*.d", "*.gcno", "*.dwo", "*.[gp]c[hm]", "*.p/*", "*.l[oa]",
                                    "*.lai", "*/.deps/*", "*/CMakeFiles/*", "*/meson-logs/*",
                                    "*/.fingerprint/*", "*.rmeta", "*/.rustc_info.json")) &&
           is_output_file(path) && code_kind_of(path) == NOT_CODE;
}

bool side_data_compare(Arena *arena, const FileWatch *watch, bool is_plain, Table *plain,
                       bool *differs, Error *error)
{
    Arena own = {0};
    Words paths = {0};
    bool ok = list_changed(&own, watch, &paths, error);

    *differs = false;
    for (size_t i = 0; ok && !*differs && i < paths.count; i++) {
        Digest digest;

        if (!is_data(paths.items[i]) || !digest_file(paths.items[i], &digest, &(Error){0}))
            continue;

        uint64_t key = table_mix(digest_name(paths.items[i]), digest_name(digest.hex));
        if (is_plain)
            table_add_once(arena, plain, key, 0);
        else
            *differs = !table_has(plain, key);
    }
    arena_free(&own);
    return ok && arena_check(arena, error);
}

static bool mentions(const char *path, const char *const *texts)
{
    Arena arena = {0};
    Bytes bytes;
    bool readable = file_read(&arena, path, &bytes, &(Error){0}), found = false;

    for (; readable && !found && *texts; texts++)
        found = memmem(bytes.data, bytes.size, *texts, strlen(*texts));
    arena_free(&arena);
    return found;
}

/* The plain build's runs wrote the very same, so the workload is a compiler or the like. */
static bool is_usual_product(const Trials *trials, const char *path)
{
    Digest digest = {0};

    digest_file(path, &digest, &(Error){0});
    for (size_t i = 0; i < trials->workloads.count; i++) {
        const Behavior *reference = &trials->workloads.items[i].reference;

        for (size_t j = 0; j < reference->products.count; j++)
            if (text_equal(reference->products.items[j].path, path) &&
                digest_equal(&reference->products.items[j].digest, &digest))
                return true;
    }
    return false;
}

bool side_programs_check(const Trials *trials, const FileWatch *watch, Error *error)
{
    const Snapshot *plain = &trials->result->variants[VARIANT_PLAIN].snapshot;
    Arena arena = {0};
    Words paths = {0};
    bool ok = list_changed(&arena, watch, &paths, error);

    for (size_t i = 0; ok && i < paths.count; i++) {
        const char *path = paths.items[i];
        Binary binary = {0};

        if (code_kind_of(path) == RUNNABLE_CODE && !snapshot_find(plain, path) &&
            binary_examine(&arena, path, &binary, &(Error){0}) && binary.instrumented &&
            !is_usual_product(trials, path))
            ok = FAIL(error,
                      "a workload links %s from the build's objects, so Hone cannot swap builds "
                      "to compare and time them. " LINK_IN_THE_BUILD,
                      path_shorten(watch->directory, path));
    }
    arena_free(&arena);
    return ok;
}

void side_link_explain(const Child *command, Error *error)
{
    const char *const *symbols = LIST("__gcov_", "__llvm_profile_");

    if (mentions(command->err_path, symbols) || mentions(command->out_path, symbols))
        error_append(error, "\nThe workload links a program from instrumented objects, which works "
                            "only within Hone's build. " LINK_IN_THE_BUILD ".");
}
