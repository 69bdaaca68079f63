/* A link without the C library, such as a boot stub's, cannot take counting code. Often only the
 * link shows that, when its objects are compiled already, and the program may share them. So this
 * link gets private copies, compiled again by the project's own commands. */
#include "toolchain/link_inputs.h"

#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"

static bool compile_again(Job *job, const json_t *record, const Digest *digest, const char *name,
                          const char *copy, Error *error)
{
    Arena *arena = job->arena;
    const char *directory = json_get_text(arena, record, "directory");
    Words outputs = json_get_words(arena, record, "outputs"), argv = {0};
    Invocation compile;
    Digest found;
    size_t index = 0;

    while (index < outputs.count && !(text_equal(path_name(outputs.items[index]), name) &&
                                      digest_file(outputs.items[index], &found, &(Error){0}) &&
                                      digest_equal(&found, digest)))
        index++;
    if (index == outputs.count || !json_get_integer(record, "files") ||
        json_get_flag(record, "links"))
        return true;
    if (!invocation_parse(arena, json_get_words(arena, record, "arguments").items, directory,
                          &compile, error))
        return false;

    const char *source = invocation_source_of(arena, &compile, name);
    if (!source)
        return true;

    const char *draft = path_join(arena, job->folder, "plain.o");
    words_add_all(arena, &argv,
                  LIST("/bin/sh", "-c", "cd \"$0\" && exec \"$@\"", directory,
                       json_get_text(arena, record, "program")));
    words_add_all(arena, &argv, invocation_compile_one(arena, &compile, source, draft).items);
    /* The compiler has given its warnings once. */
    words_add(arena, &argv, "-w");
    return link_run_tool(job, argv.items, NULL, error) &&
           folder_create(path_folder(arena, copy), error) && file_copy(draft, copy, 1, error);
}

/* The copy outlasts the build, for a later link when the object is up to date. It does not exist
 * afterwards if Hone did not compile the object. */
static bool find_copy(Job *job, const json_t *records, const LinkObject *object, const char **copy,
                      Error *error)
{
    Digest digest = digest_bytes(object->bytes);

    *copy = arena_format(job->arena, "%s/plain-%s/%s", exchange_lasting_folder(&job->exchange),
                         digest.hex, path_name(object->name));
    for (size_t i = 0; i < json_array_size(records) && !file_exists(*copy); i++)
        if (!compile_again(job, json_array_get(records, i), &digest, object->name, *copy, error))
            return false;
    return true;
}

static bool replace_objects(Job *job, LinkFile *file, void *records, Error *error)
{
    Words copies = {0}, argv = {0};
    const char *copy, *path;
    Bytes bytes = file->bytes;

    for (size_t i = 0; i < file->objects.count; i++) {
        if (!find_copy(job, records, &file->objects.items[i], &copy, error))
            return false;
        if (file_exists(copy))
            words_add(job->arena, &copies, copy);
    }
    if (!copies.count || !file->input->replaceable)
        return true;
    if ((!file->is_archive && !file_read(&file->arena, copies.items[0], &bytes, error)) ||
        !link_replace_input(job, file->input, bytes, &path, error))
        return false;
    words_add_all(job->arena, &argv, LIST("ar", "rs", path));
    words_add_all(job->arena, &argv, copies.items);
    return !file->is_archive || link_run_tool(job, argv.items, NULL, error);
}

bool freestanding_replace_inputs(Job *job, Error *error)
{
    json_t *records = json_array();
    bool ok = exchange_gather(exchange_path(job->arena, &job->exchange, "jobs"), "record.json",
                              records, error) &&
              link_visit_inputs(job, replace_objects, records, error);

    json_decref(records);
    return ok;
}
