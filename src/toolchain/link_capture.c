/* Keeping a linked file's build id and map at once, before the build can strip or move it. */
#include "toolchain/job.h"

#include "abi/notes.h"
#include "base/file.h"
#include "base/input.h"
#include "format/elf.h"

static bool capture_contents(Job *job, const char *path, Bytes bytes, Error *error)
{
    Arena *arena = job->arena;
    json_t *capture = json_pack("{so}", "path", json_text(path));
    ElfFile elf;

    if (json_array_append_new(job->captures, capture) != 0)
        return FAIL_MEMORY(error);
    /* A link can have any output at all, so one that cannot be read does not fail the build. */
    if (!elf_read(arena, bytes, &elf, error)) {
        json_object_set_new(capture, "fault", json_text(error->message));
        return error->code == ERROR_FAILED;
    }

    const ElfSection *map = elf_find_section(&elf, MAP_SECTION);
    const char *id_path =
        arena_format(arena, "%s/id-%zu", job->folder, json_array_size(job->captures));
    const char *map_path = arena_format(arena, "%s.map", id_path);
    json_object_set_new(capture, "id", json_text(id_path));
    json_object_set_new(capture, "map", json_text(map_path));
    return arena_check(arena, error) && file_write(id_path, elf_build_id(&elf), error) &&
           file_write(map_path, map ? map->contents : bytes_of_text(""), error);
}

bool link_capture(Job *job, Error *error)
{
    const Words *outputs = &job->invocation.outputs;
    bool ok = true;

    for (size_t i = 0; ok && i < outputs->count; i++) {
        const char *path = outputs->items[i];
        Input input = {.may_map = true};

        if (elf_is_file(path) && input_open(&input, path, &(Error){0})) {
            ok = capture_contents(job, path, input.bytes, error);
            ok = input_close(&input, error) && ok;
        }
        input_free(&input);
    }
    return ok;
}
