#include "format/bundle.h"

#include "base/file.h"
#include "format/gcc.h"
#include "format/llvm_map.h"
#include "format/provenance.h"

#include <inttypes.h>
#include <limits.h>

/* The most that zlib can shrink anything by. */
enum { MOST_GROWTH = 1032 };
enum { SWITCH_LTO = 1, ALL_SWITCHES = SWITCH_LTO };

bool bundle_recognize(Bytes bytes)
{
    return bytes_start_with(bytes, BUNDLE_MAGIC, strlen(BUNDLE_MAGIC));
}

bool bundle_is_file(const char *path)
{
    uint8_t start[sizeof BUNDLE_MAGIC];
    struct stat status;

    /* Peeking into a pipe would take its bytes. */
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
           bundle_recognize((Bytes){start, file_peek(path, start, sizeof start)});
}

static void write_bytes(Buffer *out, Bytes bytes)
{
    buffer_uleb128(out, bytes.size);
    buffer_add(out, bytes.data, bytes.size);
}

static void write_files(Buffer *out, const ProfileFiles *files)
{
    buffer_uleb128(out, files->count);
    for (size_t i = 0; i < files->count; i++) {
        write_bytes(out, bytes_of_text(files->items[i].name));
        write_bytes(out, files->items[i].counts);
        write_bytes(out, files->items[i].map);
    }
}

static void write_build(Buffer *out, const BundledBuild *build)
{
    Arena arena = {0};

    buffer_uleb128(out, (uint64_t)build->time);
    /* Users commit these files, so the command and the flags stay out: either may hold a secret. */
    write_bytes(out,
                bytes_of_text(json_encode(
                    &arena, json_pack("{so so}", "profile_digest", json_text(build->profile_digest),
                                      "provenance", provenance_to_json(&build->provenance)))));
    buffer_uleb128(out, build->binaries.count);
    for (size_t i = 0; i < build->binaries.count; i++) {
        write_bytes(out, build->binaries.items[i].id);
        write_bytes(out, build->binaries.items[i].map);
    }
    buffer_uleb128(out, build->notes.count);
    for (size_t i = 0; i < build->notes.count; i++) {
        const BundledNotes *notes = &build->notes.items[i];
        const char *texts[] = {notes->counts_path, notes->paths.directory, notes->paths.source,
                               notes->paths.stem};

        for (size_t j = 0; j < COUNT_OF(texts); j++)
            write_bytes(out, bytes_of_text(texts[j]));
        write_bytes(out, notes->notes);
    }
    write_files(out, &build->prior);
    out->exhausted |= arena.exhausted;
    arena_free(&arena);
}

static void write_recipe(Buffer *out, const Recipe *recipe)
{
    buffer_uleb128(out, recipe->lto ? SWITCH_LTO : 0);
    buffer_uleb128(out, (uint64_t)recipe->bolt_release);
    buffer_uleb128(out, recipe->layouts.count);
    for (size_t i = 0; i < recipe->layouts.count; i++) {
        write_bytes(out, bytes_of_text(recipe->layouts.items[i].path));
        write_bytes(out, bytes_of_text(recipe->layouts.items[i].code));
        write_bytes(out, recipe->layouts.items[i].counts);
    }
}

void bundle_write(const Bundle *bundle, Buffer *out)
{
    Buffer plain = {0};

    write_files(&plain, &bundle->counts);
    buffer_uleb128(&plain, bundle->builds.count);
    for (size_t i = 0; i < bundle->builds.count; i++)
        write_build(&plain, &bundle->builds.items[i]);
    buffer_uleb128(&plain, bundle->workloads.count);
    for (size_t i = 0; i < bundle->workloads.count; i++) {
        write_bytes(&plain, bytes_of_text(bundle->workloads.items[i].name));
        buffer_uleb128(&plain, bundle->workloads.items[i].weight);
        write_files(&plain, &bundle->workloads.items[i].counts);
    }
    write_recipe(&plain, &bundle->recipe);
    buffer_text(out, BUNDLE_MAGIC);
    buffer_uleb128(out, BUNDLE_VERSION);
    llvm_map_write_packed(buffer_bytes(&plain), out);
    out->exhausted |= plain.exhausted;
    buffer_free(&plain);
}

bool bundle_save(const Bundle *bundle, const char *path, Error *error)
{
    Buffer out = {0};

    bundle_write(bundle, &out);

    bool ok = out.exhausted ? FAIL_MEMORY(error) : file_save(path, buffer_bytes(&out), error);
    buffer_free(&out);
    return ok;
}

static bool read_bytes(Cursor *cursor, const char *what, Bytes *bytes)
{
    uint64_t size;

    return cursor_uleb128(cursor, what, &size) && cursor_bytes(cursor, size, what, bytes);
}

static bool read_text(Cursor *cursor, Arena *arena, const char *what, const char **text)
{
    Bytes bytes;

    if (!read_bytes(cursor, what, &bytes))
        return false;
    *text = arena_text_n(arena, (const char *)bytes.data, bytes.size);
    return arena_check(arena, cursor->error);
}

/* A name becomes a path when the profile is written out, and must stay within that folder. */
bool bundle_check_file(const ProfileFile *file, Error *error)
{
    if (text_matches(file->name, LIST("/*", "..", "../*", "*/../*", "*/..")))
        return FAIL(error, "wanted the name of a file of counts, found the path %.200s",
                    file->name);
    return !bundle_recognize(file->counts) ||
           FAIL(error, "wanted counts, found another " BUNDLE_SUFFIX " file");
}

static bool read_files(Cursor *cursor, Arena *arena, ProfileFiles *files)
{
    uint64_t count;
    bool ok = cursor_uleb128(cursor, "a number of files", &count);

    for (uint64_t i = 0; ok && i < count; i++) {
        ProfileFile *file = ARRAY_ADD(arena, files);

        ok = file ? read_text(cursor, arena, "a file's name", &file->name) &&
                        read_bytes(cursor, "counts", &file->counts) &&
                        read_bytes(cursor, "the names of counts", &file->map)
                  : FAIL_MEMORY(cursor->error);
        if (ok && !bundle_check_file(file, cursor->error))
            return FAIL_IN(cursor->error, "before offset %zu", cursor->at);
    }
    return ok;
}

static bool read_description(Cursor *cursor, Arena *arena, BundledBuild *build)
{
    uint64_t time;
    Bytes text;

    if (!cursor_uleb128(cursor, "a build's time", &time) ||
        !read_bytes(cursor, "a build's description", &text))
        return false;

    json_t *json = json_decode(text, cursor->error);
    if (!json)
        return FAIL_IN(cursor->error, "a build's description");
    build->time = (int64_t)(time & INT64_MAX);
    build->command = json_get_text(arena, json, "command");
    build->flags = json_get_text(arena, json, "flags");
    build->profile_digest = json_to_text(arena, json_object_get(json, "profile_digest"));
    build->provenance = provenance_from_json(arena, json_object_get(json, "provenance"));
    json_decref(json);
    return true;
}

static bool read_notes(Cursor *cursor, Arena *arena, BundledNotes *notes)
{
    return read_text(cursor, arena, "a path", &notes->counts_path) &&
           read_text(cursor, arena, "a path", &notes->paths.directory) &&
           read_text(cursor, arena, "a path", &notes->paths.source) &&
           read_text(cursor, arena, "a path", &notes->paths.stem) &&
           read_bytes(cursor, "GCC's notes", &notes->notes);
}

static bool read_build(Cursor *cursor, Arena *arena, BundledBuild *build)
{
    uint64_t count;
    bool ok = read_description(cursor, arena, build) &&
              cursor_uleb128(cursor, "a number of binaries", &count);

    for (uint64_t i = 0; ok && i < count; i++) {
        BundledBinary *binary = ARRAY_ADD(arena, &build->binaries);

        ok = binary ? read_bytes(cursor, "a build id", &binary->id) &&
                          read_bytes(cursor, "a map", &binary->map)
                    : FAIL_MEMORY(cursor->error);
    }
    ok = ok && cursor_uleb128(cursor, "a number of notes", &count);
    for (uint64_t i = 0; ok && i < count; i++) {
        BundledNotes *notes = ARRAY_ADD(arena, &build->notes);

        ok = notes ? read_notes(cursor, arena, notes) : FAIL_MEMORY(cursor->error);
    }
    return ok && read_files(cursor, arena, &build->prior);
}

static bool read_workloads(Cursor *cursor, Bundle *bundle)
{
    uint64_t count;
    bool ok = cursor_uleb128(cursor, "a number of workloads", &count);

    for (uint64_t i = 0; ok && i < count; i++) {
        BundledWorkload *workload = ARRAY_ADD(&bundle->arena, &bundle->workloads);

        ok = workload ? read_text(cursor, &bundle->arena, "a workload's name", &workload->name) &&
                            cursor_uleb128(cursor, "a weight", &workload->weight) &&
                            read_files(cursor, &bundle->arena, &workload->counts)
                      : FAIL_MEMORY(cursor->error);
    }
    return ok;
}

static bool read_recipe(Cursor *cursor, Arena *arena, Recipe *recipe)
{
    uint64_t switches, release, count;

    if (!cursor_uleb128(cursor, "a recipe's switches", &switches) ||
        !cursor_uleb128(cursor, "the release of BOLT", &release) ||
        !cursor_uleb128(cursor, "a number of layouts", &count))
        return false;
    if (switches & ~(uint64_t)ALL_SWITCHES)
        return CURSOR_FAIL(cursor, "the recipe has a step that this Hone lacks; upgrade Hone");
    recipe->lto = switches & SWITCH_LTO;
    recipe->bolt_release = (int)(release & INT_MAX);
    for (uint64_t i = 0; i < count; i++) {
        Layout *layout = ARRAY_ADD(arena, &recipe->layouts);

        if (!layout)
            return FAIL_MEMORY(cursor->error);
        if (!read_text(cursor, arena, "a path", &layout->path) ||
            !read_text(cursor, arena, "a digest", &layout->code) ||
            !read_bytes(cursor, "BOLT's counts", &layout->counts))
            return false;
    }
    return true;
}

static bool read_unpacked(Bytes plain, uint64_t version, Bundle *bundle, Error *error)
{
    Cursor cursor = cursor_over(plain, error);
    uint64_t count;
    bool ok = read_files(&cursor, &bundle->arena, &bundle->counts) &&
              cursor_uleb128(&cursor, "a number of builds", &count);

    for (uint64_t i = 0; ok && i < count; i++) {
        BundledBuild *build = ARRAY_ADD(&bundle->arena, &bundle->builds);

        ok = build ? read_build(&cursor, &bundle->arena, build) : FAIL_MEMORY(error);
    }
    ok = ok && (version < 2 || read_workloads(&cursor, bundle)) &&
         (version < 3 || read_recipe(&cursor, &bundle->arena, &bundle->recipe));
    return ok ? arena_check(&bundle->arena, error) : FAIL_IN(error, "once unpacked");
}

bool bundle_read(Bytes bytes, Bundle *bundle, Error *error)
{
    Cursor cursor = cursor_over(bytes, error), packed;
    uint64_t version, size, packed_size, budget = MOST_GROWTH * (uint64_t)bytes.size;

    if (!bundle_recognize(bytes))
        return CURSOR_FAIL(&cursor, "wanted a file from `hone export`, found other bytes");
    if (!cursor_skip(&cursor, strlen(BUNDLE_MAGIC), "the start") ||
        !cursor_uleb128(&cursor, "the version", &version))
        return false;
    if (!version || version > BUNDLE_VERSION)
        return CURSOR_FAIL_AT(&cursor, strlen(BUNDLE_MAGIC),
                              "the file has version %" PRIu64
                              ", and this Hone reads up to %d; upgrade Hone",
                              version, BUNDLE_VERSION);
    if (!cursor_uleb128(&cursor, "the size", &size) ||
        !cursor_uleb128(&cursor, "the packed size", &packed_size) ||
        !cursor_take(&cursor, packed_size, 1, "the contents", &packed))
        return false;
    if (cursor_left(&cursor))
        return CURSOR_FAIL(&cursor, "wanted the end of the file, found more; `hone add` joins "
                                    "exported files, and `cat` does not");

    Buffer plain = {0};
    bool ok = cursor_inflate(&packed, size, &budget, "contents", &plain);
    Bytes contents = buffer_into_bytes(&plain, &bundle->arena);
    return ok && arena_check(&bundle->arena, error) &&
           read_unpacked(contents, version, bundle, error);
}

bool bundle_load(const char *path, Bundle *bundle, Error *error)
{
    Arena arena = {0};
    Bytes bytes;
    bool ok = file_read(&arena, path, &bytes, error) &&
              (bundle_read(bytes, bundle, error) || FAIL_IN(error, "%s", path));

    arena_free(&arena);
    return ok;
}

bool bundle_add_maps(const Bundle *bundle, ProgramMap *map, Error *error)
{
    for (size_t i = 0; i < bundle->builds.count; i++) {
        const BundledBuild *build = &bundle->builds.items[i];

        for (size_t j = 0; j < build->binaries.count; j++)
            if (!llvm_map_read(build->binaries.items[j].map, map, error))
                return FAIL_IN(error, "the map of the binary %s",
                               bytes_as_hex(&map->arena, build->binaries.items[j].id));
        for (size_t j = 0; j < build->notes.count; j++)
            if (!gcno_read(build->notes.items[j].notes, map, error))
                return FAIL_IN(error, "GCC's notes on %s", build->notes.items[j].paths.source);
    }
    return true;
}

void bundle_free(Bundle *bundle)
{
    arena_free(&bundle->arena);
    *bundle = (Bundle){0};
}
