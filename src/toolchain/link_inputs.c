#include "toolchain/link_inputs.h"

#include "base/file.h"
#include "base/path.h"

#include <ar.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

static const char thin_magic[] = "!<thin>\n";

bool link_run_tool(Job *job, const char *const *argv, const char **printed, Error *error)
{
    const char *out_path = path_join(job->arena, job->folder, "printed");
    ChildResult ended;
    Bytes text;

    if (!arena_check(job->arena, error) ||
        !child_run(&(Child){.argv = argv, .out_path = out_path}, &ended, error))
        return false;
    if (ended.status)
        return FAIL(error, "`%s`, which Hone needs for this link, %s", shell_join(job->arena, argv),
                    child_describe(job->arena, &ended));
    if (printed && !file_read(job->arena, out_path, &text, error))
        return false;
    if (printed)
        *printed = (const char *)text.data;
    return true;
}

static bool fill_thin_archive(Job *job, const char **path, Error *error)
{
    Arena *arena = job->arena;
    const char *folder, *names;
    Words argv = {0};

    if (!link_run_tool(job, LIST("ar", "t", *path), &names, error) ||
        !folder_create_temporary(arena, job->folder, "thin", &folder, error))
        return false;
    *path = path_join(arena, folder, "full.a");
    words_add_all(arena, &argv, LIST("ar", "qcs", *path));
    for (size_t length; *names; names += length + (names[length] != '\0')) {
        length = strcspn(names, "\n");
        words_add(arena, &argv, arena_text_n(arena, names, length));
    }
    return link_run_tool(job, argv.items, NULL, error);
}

static void add_object(LinkFile *file, const char *name, Bytes bytes)
{
    LinkObject object = {name, bytes, {0}};

    if (elf_recognize(bytes) && elf_read(&file->arena, bytes, &object.elf, &(Error){0}) &&
        object.elf.is_object) {
        LinkObject *added = ARRAY_ADD(&file->arena, &file->objects);

        if (added)
            *added = object;
    }
}

static bool read_input(Job *job, LinkFile *file, Error *error)
{
    const char *path = file->input->path;
    uint8_t buffer[EI_NIDENT + sizeof(Elf64_Half)];
    struct stat status;

    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return true;

    Bytes start = {buffer, file_peek(path, buffer, sizeof buffer)};
    bool thin = bytes_start_with(start, thin_magic, SARMAG);
    /* Either byte of the type, by the byte order. It spares reading shared libraries. */
    bool is_object = elf_recognize(start) && start.size == sizeof buffer &&
                     buffer[EI_NIDENT] + buffer[EI_NIDENT + 1] == ET_REL;
    file->is_archive = thin || bytes_start_with(start, ARMAG, SARMAG);
    if (!is_object && !file->is_archive)
        return true;
    if ((thin && !fill_thin_archive(job, &path, error)) ||
        !file_read(&file->arena, path, &file->bytes, error))
        return false;

    ArchiveMembers members = elf_read_archive(&file->arena, file->bytes);
    for (size_t i = 0; i < members.count; i++)
        add_object(file, members.items[i].name, members.items[i].contents);
    if (is_object)
        add_object(file, path_name(path), file->bytes);
    return arena_check(&file->arena, error);
}

bool link_visit_inputs(Job *job, LinkVisitor *visit, void *context, Error *error)
{
    bool ok = true;

    for (size_t i = 0; ok && i < job->invocation.possible_inputs.count; i++) {
        LinkFile file = {.input = &job->invocation.possible_inputs.items[i]};

        ok = read_input(job, &file, error) &&
             (!file.objects.count || visit(job, &file, context, error));
        arena_free(&file.arena);
    }
    return ok;
}

/* From "GCC: (Vendor 12.2.0) 12.2.0" or "Vendor clang version 19.1.7". */
int link_object_release(Arena *arena, const ElfFile *elf, CompilerFamily family)
{
    const ElfSection *comment = elf_find_section(elf, ".comment");
    const char *mark = family == COMPILER_GCC ? ") " : "clang version ";

    for (size_t at = 0; comment && at < comment->contents.size;) {
        const char *start = (const char *)comment->contents.data + at;
        const char *text = arena_text_n(arena, start, strnlen(start, comment->contents.size - at));

        if (strstr(text, mark) && text_starts_with(text, "GCC: ") == (family == COMPILER_GCC))
            return (int)strtol(strstr(text, mark) + strlen(mark), NULL, 10);
        at += strlen(text) + 1;
    }
    return 0;
}

static void name_copy(Job *job, const LinkInput *input, const char *path)
{
    Arena *arena = job->arena;
    const char *const *arguments = job->edited ? job->edited : job->invocation.arguments.items;

    if (input->piece && input->count == 1) {
        const char *list = arena_format(arena, "%s,", arguments[input->index]);
        const char *at = strstr(list, arena_format(arena, ",%s,", input->piece));
        const char *rest = at ? at + 1 + strlen(input->piece) : NULL;

        if (at)
            job_replace_argument(job, input->index,
                                 arena_format(arena, "%.*s,%s%.*s", (int)(at - list), list, path,
                                              (int)strlen(rest) - 1, rest));
    } else if (input->piece) {
        job_replace_argument(job, input->index + 1, path);
    } else {
        for (size_t i = 0; i < input->count; i++)
            job_replace_argument(job, input->index + i, i ? NULL : path);
    }
}

bool link_replace_input(Job *job, const LinkInput *input, Bytes bytes, const char **path,
                        Error *error)
{
    Arena *arena = job->arena;
    const char *folder;

    if (!folder_create_temporary(arena, job->folder, "input", &folder, error))
        return false;
    *path = path_join(arena, folder, path_name(input->path));
    words_add(arena, &job->copies, *path);
    words_add(arena, &job->originals, input->path);
    name_copy(job, input, *path);
    return arena_check(arena, error) && file_write(*path, bytes, error);
}

static size_t find_copy(const Job *job, const char *text)
{
    size_t index = text_starts_with(text, job->folder) ? 0 : job->copies.count;

    while (index < job->copies.count && !text_starts_with(text, job->copies.items[index]))
        index++;
    return index;
}

bool link_mend_dependencies(Job *job, Error *error)
{
    const char *path = job->invocation.dependency_file;
    Buffer mended = {0};
    Bytes text;

    if (!job->copies.count || !path || !file_exists(path))
        return true;
    if (!file_read(job->arena, path, &text, error))
        return false;
    for (const char *at = (const char *)text.data; *at;) {
        size_t index = find_copy(job, at);

        if (index == job->copies.count) {
            buffer_add(&mended, at++, 1);
            continue;
        }
        buffer_text(&mended, path_shorten(job->directory, job->originals.items[index]));
        at += strlen(job->copies.items[index]);
    }
    text = buffer_into_bytes(&mended, job->arena);
    return arena_check(job->arena, error) && file_write(path, text, error);
}
