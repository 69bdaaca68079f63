/* Which compiler made the counting code in a link. Its runtime has to go with that code, whatever
 * drives the link, and one link can have only one runtime. Objects name their compiler in their
 * .comment section, and each compile that counts leaves its program's path in a folder. */
#include "toolchain/link_inputs.h"

#include "abi/sampled.h"
#include "base/file.h"
#include "base/path.h"

#include <string.h>

typedef struct {
    Compiler compiler; /* the family and the major release */
    const char *file;  /* the first that it made */
} Finding;

static const char *name_release(Arena *arena, const Compiler *compiler)
{
    return arena_format(arena, "%s %d", compiler->family == COMPILER_GCC ? "gcc" : "clang",
                        compiler->major);
}

static const char *entry_path(const Job *job, const Compiler *compiler)
{
    return arena_format(job->arena, "%s/counting/%s", exchange_lasting_folder(&job->exchange),
                        name_release(job->arena, compiler));
}

static const char *read_entry(const Job *job, const Compiler *compiler)
{
    Bytes program;

    return file_read(job->arena, entry_path(job, compiler), &program, &(Error){0})
               ? (const char *)program.data
               : NULL;
}

bool counting_note_compiler(const Job *job, Error *error)
{
    const char *program = path_absolute(job->arena, job->directory, job->compiler.program);
    const char *path = entry_path(job, &job->compiler);

    return text_equal(read_entry(job, &job->compiler), program) ||
           (folder_create(path_folder(job->arena, path), error) &&
            file_write(path, bytes_of_text(program), error));
}

static bool others_have_counted(const Job *job)
{
    const char *own = entry_path(job, &job->compiler);
    Words entries = {0};

    folder_list(job->arena, path_folder(job->arena, own), (FolderFilter){0}, &entries, &(Error){0});
    return entries.count > words_contain(&entries, own);
}

static CompilerFamily find_counters(const Job *job, const ElfFile *elf)
{
    if (elf_find_section(elf, job->exchange.sample ? RECORDS_SECTION : "__llvm_prf_data"))
        return COMPILER_CLANG;
    for (size_t i = 0; !job->exchange.sample && i < elf->sections.count; i++) {
        const ElfSection *section = &elf->sections.items[i];

        /* The second is where an object for LTO has its symbols. */
        if (text_matches(section->name, LIST(".strtab", ".gnu.lto_.symtab*")) &&
            memmem(section->contents.data, section->contents.size, "__gcov_merge_add",
                   strlen("__gcov_merge_add")))
            return COMPILER_GCC;
    }
    return COMPILER_OTHER;
}

/* A runtime writes the records of one version of the raw format. */
static int raw_version(int clang)
{
    return clang <= 17 ? 8 : clang == 18 ? 9 : 10;
}

static bool share_runtime(const Compiler *a, const Compiler *b)
{
    if (a->family != b->family)
        return false;
    return !a->major || !b->major || a->major == b->major ||
           (a->family == COMPILER_CLANG && raw_version(a->major) == raw_version(b->major));
}

static bool examine(Job *job, LinkFile *file, void *context, Error *error)
{
    Arena *arena = job->arena;
    Finding *first = context;

    /* The runtimes themselves name the symbols that counting code uses. */
    if (text_matches(path_name(file->input->path), LIST("libgcov.a", "libclang_rt.*")))
        return true;
    for (size_t i = 0; i < file->objects.count && !job->refused; i++) {
        const LinkObject *object = &file->objects.items[i];
        const char *name = path_shorten(job->exchange.directory, file->input->path);
        Finding found = {{.family = find_counters(job, &object->elf)}, name};

        if (found.compiler.family == COMPILER_OTHER)
            continue;
        found.compiler.major =
            link_object_release(&file->arena, &object->elf, found.compiler.family);
        if (file->is_archive)
            found.file = arena_format(arena, "%s(%s)", name, object->name);
        if (!first->file)
            *first = found;
        if (!share_runtime(&first->compiler, &found.compiler) &&
            !job_refuse(
                job,
                arena_format(arena,
                             "%s has %s from %s and %s from %s, and one program cannot "
                             "count for both; set CC and CXX to one release of one compiler",
                             job->invocation.output_name, first->file,
                             name_release(arena, &first->compiler), found.file,
                             name_release(arena, &found.compiler)),
                error))
            return false;
    }
    return true;
}

bool counting_find_compiler(Job *job, Compiler *counting, Error *error)
{
    const Invocation *invocation = &job->invocation;
    bool driver_counts = !job->links_only && compiler_supported(&job->compiler);
    Finding first = {0};

    *counting = driver_counts ? job->compiler : (Compiler){0};
    if (driver_counts && !others_have_counted(job))
        return true;
    if (invocation->sources.count)
        first = (Finding){job->compiler, invocation->sources.items[0]};
    if (!link_visit_inputs(job, examine, &first, error))
        return false;
    if (!first.file || (driver_counts && share_runtime(&first.compiler, &job->compiler)))
        return true;

    /* Without an entry, the object was not instrumented by Hone. */
    const char *program = read_entry(job, &first.compiler);
    return !program || compiler_identify(job->arena, program, job->exchange.folder,
                                         job->exchange.compiler_cache, counting, error);
}
