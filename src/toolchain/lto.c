/* Adding LTO to a project that has none, without changing its linker or what its objects are
 * good for. Each object is fat: it has machine code beside the compiler's intermediate code, so a
 * link that knows nothing of Hone still works, and only does without LTO.
 *
 * Clang makes fat objects from release 18 on. For an older one, Hone compiles the source twice and
 * appends the bitcode to the object, followed by a wrapper: LLVM's header for bitcode that lies
 * within another file. A linker that does not look into fat objects gets copies of them that begin
 * with such a wrapper. */
#include "toolchain/link_inputs.h"

#include "base/cursor.h"
#include "base/file.h"
#include "base/path.h"

enum { CLANG_FIRST_WITH_FAT_OBJECTS = 18, WRAPPER_SIZE = 20 };

static const uint8_t wrapper_magic[] = {0xde, 0xc0, 0x17, 0x0b};

static void add_wrapper(Buffer *out, size_t offset, size_t size)
{
    buffer_add(out, wrapper_magic, sizeof wrapper_magic);
    buffer_integer(out, 0, 4); /* the version */
    buffer_integer(out, offset, 4);
    buffer_integer(out, size, 4);
    buffer_integer(out, 0, 4); /* the processor, for Darwin */
}

/* Empty if the object has no bitcode. */
static Bytes find_wrapper(Arena *arena, const LinkObject *object)
{
    const ElfSection *section = elf_find_section(&object->elf, ".llvm.lto");
    Bytes end = {object->bytes.data + object->bytes.size - WRAPPER_SIZE, WRAPPER_SIZE};
    Buffer made = {0};

    if (bytes_start_with(end, wrapper_magic, sizeof wrapper_magic))
        return end;
    if (section)
        add_wrapper(&made, (size_t)(section->contents.data - object->bytes.data),
                    section->contents.size);
    return buffer_into_bytes(&made, arena);
}

static bool expose_bitcode(Job *job, LinkFile *file, void *context, Error *error)
{
    bool changed = false;
    const char *path;

    (void)context;
    for (size_t i = 0; i < file->objects.count; i++) {
        const LinkObject *object = &file->objects.items[i];
        Bytes wrapper = find_wrapper(&file->arena, object);

        if (wrapper.size) {
            memcpy((uint8_t *)object->bytes.data, wrapper.data, wrapper.size);
            changed = true;
        }
    }
    return !changed || link_replace_input(job, file->input, file->bytes, &path, error);
}

/* The intermediate code in a link's objects that is of the family of the compiler that would read
 * it. */
typedef struct {
    CompilerFamily family;
    int oldest, newest; /* releases; 0 if there is no such code */
} IntermediateCode;

static bool has_intermediate_code(Arena *arena, const LinkObject *object, CompilerFamily family)
{
    return family == COMPILER_GCC ? elf_find_section(&object->elf, ".gnu.lto_.opts") != NULL
                                  : find_wrapper(arena, object).size > 0;
}

static bool survey(Job *job, LinkFile *file, void *context, Error *error)
{
    IntermediateCode *code = context;

    (void)error;
    for (size_t i = 0; i < file->objects.count; i++) {
        const LinkObject *object = &file->objects.items[i];

        if (!has_intermediate_code(&file->arena, object, code->family))
            continue;

        int release = link_object_release(&file->arena, &object->elf, code->family);
        release = release ? release : job->compiler.major;
        code->oldest = code->oldest && code->oldest < release ? code->oldest : release;
        code->newest = code->newest > release ? code->newest : release;
    }
    return true;
}

/* GCC's drivers, such as gfortran, always give the linker their plugin, whose path has its release.
 */
static bool prepare_linker(Job *job, Error *error)
{
    const Words *arguments = &job->invocation.arguments;
    IntermediateCode code = {.family = COMPILER_GCC};

    if (!link_visit_inputs(job, survey, &code, error))
        return false;
    job->exchange.lto =
        code.oldest == code.newest &&
        job_has_argument(job,
                         LIST(arena_format(job->arena, "*/%d[/.]*liblto_plugin.so", code.newest)));
    for (size_t i = 0; !job->exchange.lto && code.newest && i < arguments->count; i++)
        if (text_matches(arguments->items[i],
                         LIST("-plugin", "*liblto_plugin.so", "-plugin-opt=*")))
            job_replace_argument(job, i, NULL);
    return true;
}

static bool linker_does_lto(const Job *job)
{
    Words flags = {0};

    words_add_all(job->arena, &flags, job->invocation.setup.items);
    words_add(job->arena, &flags, compiler_lto_flag(&job->compiler));
    return compiler_passes_trial(job->arena, &job->compiler, &flags, "", job->exchange.folder);
}

static bool prepare_link(Job *job, Error *error)
{
    const Compiler *compiler = &job->compiler;
    bool gcc = compiler->family == COMPILER_GCC;
    int own = job->invocation.sources.count ? compiler->major : 0;
    IntermediateCode code = {compiler->family, own, own};

    if (!link_visit_inputs(job, survey, &code, error))
        return false;

    /* Clang reads the code of earlier releases, and GCC only its own. */
    bool readable = code.newest <= compiler->major && (!gcc || code.oldest == compiler->major);
    job->exchange.lto = code.newest && readable && linker_does_lto(job);
    if (job->exchange.lto || (gcc && code.newest))
        words_add(job->arena, &job->flags,
                  job->exchange.lto ? compiler_lto_flag(compiler) : "-fno-lto");
    if (gcc || !job->exchange.lto)
        return true;

    Linker linker = linker_identify(job);
    if (code.oldest < CLANG_FIRST_WITH_FAT_OBJECTS || linker == LINKER_OTHER)
        return link_visit_inputs(job, expose_bitcode, NULL, error);
    if (linker == LINKER_LLD)
        job_add_linker_option(job, &job->flags, "--fat-lto-objects");
    return true;
}

bool lto_add_flags(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;
    bool links = invocation->action == ACTION_LINK;

    if (!job->exchange.lto || invocation->lto)
        return true;
    job->drops_lto_code = links && invocation->partial;
    if (job->drops_lto_code && job->compiler.family == COMPILER_GCC)
        words_add(job->arena, &job->flags, "-fno-lto");
    if (job->drops_lto_code || invocation->refuses_lto) {
        job->exchange.lto = false;
        return true;
    }
    if (links)
        return job->is_linker ? prepare_linker(job, error) : prepare_link(job, error);
    job->appends_bitcode = job->compiler.family == COMPILER_CLANG &&
                           job->compiler.major < CLANG_FIRST_WITH_FAT_OBJECTS;
    if (!job->appends_bitcode && invocation->sources.count)
        words_add_all(job->arena, &job->flags,
                      LIST(compiler_lto_flag(&job->compiler), "-ffat-lto-objects"));
    return true;
}

static bool append_bitcode(Job *job, const char *source, const char *object, Error *error)
{
    Arena *arena = job->arena;
    const char *draft = path_join(arena, job->folder, "bitcode");
    const char *log = path_join(arena, job->folder, "bitcode.log");
    Invocation edited = job->invocation;
    Words argv = {0};
    ChildResult ended;
    Bytes code, bitcode;

    edited.arguments = job_arguments(job);
    words_add(arena, &argv, job->compiler.program);
    words_add_all(arena, &argv, invocation_compile_one(arena, &edited, source, draft).items);
    words_add_all(arena, &argv, job->flags.items);
    words_add(arena, &argv, compiler_lto_flag(&job->compiler));
    if (!arena_check(arena, error) ||
        !child_run(&(Child){.argv = argv.items, .err_path = log}, &ended, error))
        return false;
    if (ended.status) {
        error_set(error, ERROR_FAILED, "cannot compile %s for LTO", source);
        child_cite_log(error, log);
        return false;
    }
    if (!file_read(arena, object, &code, error) || !file_read(arena, draft, &bitcode, error))
        return false;

    Buffer fat = {0};
    buffer_add(&fat, code.data, code.size);
    buffer_add(&fat, bitcode.data, bitcode.size);
    add_wrapper(&fat, code.size, bitcode.size);
    code = buffer_into_bytes(&fat, arena);
    return arena_check(arena, error) && file_write(object, code, error);
}

/* A partial link joins the intermediate code of its fat objects, and a later link that took that
 * would lose the code of all others. What the project itself compiled for LTO has no machine code,
 * and stays. */
static bool drop_lto_code(Job *job, const char *object, Error *error)
{
    static const char slim[] = "__gnu_lto_slim";
    Bytes bytes;

    return file_read(job->arena, object, &bytes, error) &&
           (memmem(bytes.data, bytes.size, slim, sizeof slim) ||
            link_run_tool(job,
                          LIST("objcopy", "-R", ".llvm.lto", "-R", ".gnu.lto_*", "-R",
                               ".gnu.debuglto_*", object),
                          NULL, error));
}

bool lto_finish(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;

    for (size_t i = 0; i < invocation->outputs.count; i++) {
        const char *object = invocation->outputs.items[i];
        const char *source = invocation_source_of(job->arena, invocation, object);

        if (!(job->drops_lto_code || job->appends_bitcode) || !elf_is_file(object))
            continue;
        if (job->drops_lto_code ? !drop_lto_code(job, object, error)
                                : source && !append_bitcode(job, source, object, error))
            return false;
    }
    return true;
}
