/* Adding LTO to a project that has none, without changing its linker or what its objects are good
 * for. Each object has machine code and, hidden from other tools, the compiler's intermediate code.
 * A link under Hone gets private copies that show that code. Any other link is as it was.
 *
 * The compiler makes a fat object, with both kinds of code. Clang before release 18 cannot, so Hone
 * compiles the source again and appends the bitcode. Hone then hides the sections of intermediate
 * code by a capital in their names, and ends the file with a trailer:
 *
 *     20 bytes   a wrapper: LLVM's header for bitcode within another file; for GCC, of no bytes
 *      4 bytes   the CRC-32 of all that comes before
 *
 * A tool that edits an object, such as objcopy or `ld -r`, changes only its machine code. It also
 * drops or breaks the trailer, and so the link takes that machine code. */
#include "toolchain/link_inputs.h"

#include "base/file.h"
#include "base/path.h"

#include <zlib.h>

enum { CLANG_FIRST_WITH_FAT_OBJECTS = 18, WRAPPER_SIZE = 20, CHECKSUM_SIZE = 4 };

static const uint8_t wrapper_magic[] = {0xde, 0xc0, 0x17, 0x0b};

static uint32_t checksum(Bytes bytes)
{
    return (uint32_t)crc32_z(0, bytes.data, bytes.size);
}

static void add_trailer(Buffer *object, size_t bitcode_offset, size_t bitcode_size)
{
    buffer_add(object, wrapper_magic, sizeof wrapper_magic);
    buffer_integer(object, 0, 4); /* the version */
    buffer_integer(object, bitcode_offset, 4);
    buffer_integer(object, bitcode_size, 4);
    buffer_integer(object, 0, 4); /* the processor, for Darwin */
    buffer_integer(object, checksum(buffer_bytes(object)), CHECKSUM_SIZE);
}

/* NULL unless the object, which is ELF and so long enough, is as Hone left it. */
static const uint8_t *find_wrapper(Bytes object)
{
    Bytes body = {object.data, object.size - CHECKSUM_SIZE};
    const uint8_t *wrapper = body.data + body.size - WRAPPER_SIZE;
    uint32_t stored;

    memcpy(&stored, body.data + body.size, CHECKSUM_SIZE);
    return memcmp(wrapper, wrapper_magic, sizeof wrapper_magic) == 0 &&
                   le32toh(stored) == checksum(body)
               ? wrapper
               : NULL;
}

/* Hides or shows sections, in the writable bytes that `elf` was read from. Returns how many. */
static size_t flip_names(const ElfFile *elf, Bytes bytes, const char *const *patterns)
{
    size_t flipped = 0;

    for (size_t i = 0; i < elf->sections.count; i++)
        if (text_matches(elf->sections.items[i].name, patterns)) {
            ((uint8_t *)bytes.data)[elf->sections.items[i].name_offset + 1] ^= 'a' ^ 'A';
            flipped++;
        }
    return flipped;
}

static bool linker_does_lto(const Job *job)
{
    Words flags = {0};

    words_add_all(job->arena, &flags, job->invocation.setup.items);
    words_add(job->arena, &flags, compiler_lto_flag(&job->compiler));
    return compiler_passes_trial(job->arena, &job->compiler, &flags, "", job->exchange.folder);
}

/* Clang reads the code of earlier releases, and GCC only its own. GCC's other drivers, such as
 * gfortran, always give the linker their plugin, whose path has the release. */
static bool link_reads(const Job *job, CompilerFamily family, int release)
{
    const Compiler *driver = &job->compiler;

    if (job->is_linker)
        return family == COMPILER_GCC &&
               job_has_argument(
                   job, LIST(arena_format(job->arena, "*/%d[/.]*liblto_plugin.so", release)));
    return family == driver->family &&
           (!release ||
            (family == COMPILER_GCC ? release == driver->major : release <= driver->major)) &&
           linker_does_lto(job);
}

static bool show_object(const Job *job, Arena *arena, const LinkObject *object)
{
    const uint8_t *wrapper = find_wrapper(object->bytes);
    CompilerFamily family =
        elf_find_section(&object->elf, ".Gnu.lto_.opts") ? COMPILER_GCC : COMPILER_CLANG;

    if (!wrapper || !link_reads(job, family, link_object_release(arena, &object->elf, family)))
        return false;
    if (family == COMPILER_GCC)
        flip_names(&object->elf, object->bytes, LIST(".Gnu.lto_*"));
    else
        memcpy((uint8_t *)object->bytes.data, wrapper, WRAPPER_SIZE);
    return true;
}

static bool show_input(Job *job, LinkFile *file, void *any_shown, Error *error)
{
    bool shown = false;
    const char *path;

    for (size_t i = 0; file->input->replaceable && i < file->objects.count; i++)
        shown |= show_object(job, &file->arena, &file->objects.items[i]);
    *(bool *)any_shown |= shown;
    return !shown || link_replace_input(job, file->input, file->bytes, &path, error);
}

static bool prepare_link(Job *job, Error *error)
{
    bool used = job->invocation.sources.count && linker_does_lto(job);

    if (!link_visit_inputs(job, show_input, &used, error))
        return false;
    job->exchange.lto = used;
    if (used && !job->is_linker && !job->invocation.lto)
        words_add(job->arena, &job->flags, compiler_lto_flag(&job->compiler));
    return true;
}

static bool makes_fat_objects(const Compiler *compiler)
{
    return compiler->family == COMPILER_GCC || compiler->major >= CLANG_FIRST_WITH_FAT_OBJECTS;
}

bool lto_add_flags(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;

    job->exchange.lto &= !invocation->refuses_lto && !invocation->partial;
    if (job->exchange.lto && invocation->action == ACTION_LINK)
        return prepare_link(job, error);
    job->hides_lto_code = job->exchange.lto && !invocation->lto && invocation->sources.count;
    if (job->hides_lto_code && makes_fat_objects(&job->compiler))
        words_add_all(job->arena, &job->flags,
                      LIST(compiler_lto_flag(&job->compiler), "-ffat-lto-objects"));
    return true;
}

static bool compile_bitcode(Job *job, const char *source, Bytes *bitcode, Error *error)
{
    Arena *arena = job->arena;
    const char *draft = path_join(arena, job->folder, "bitcode");
    const char *log = path_join(arena, job->folder, "bitcode.log");
    Invocation edited = job->invocation;
    Words argv = {0};
    ChildResult ended;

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
    return file_read(arena, draft, bitcode, error);
}

static bool hide(Job *job, const char *source, const char *path, Error *error)
{
    Bytes bytes, appended = bytes_of_text("");
    Buffer object = {0};
    ElfFile elf;

    if (!file_read(job->arena, path, &bytes, error) || !elf_read(job->arena, bytes, &elf, error) ||
        (!makes_fat_objects(&job->compiler) && !compile_bitcode(job, source, &appended, error)))
        return false;

    const ElfSection *bitcode = elf_find_section(&elf, ".llvm.lto");
    if (!flip_names(&elf, bytes, LIST(".gnu.lto_*", ".llvm.lto")) && !appended.size)
        return true;
    buffer_add(&object, bytes.data, bytes.size);
    buffer_add(&object, appended.data, appended.size);
    add_trailer(&object, bitcode ? (size_t)(bitcode->contents.data - bytes.data) : bytes.size,
                bitcode ? bitcode->contents.size : appended.size);
    bytes = buffer_into_bytes(&object, job->arena);
    return arena_check(job->arena, error) && file_write(path, bytes, error);
}

bool lto_finish(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;

    for (size_t i = 0; job->hides_lto_code && i < invocation->outputs.count; i++) {
        const char *object = invocation->outputs.items[i];
        const char *source = invocation_source_of(job->arena, invocation, object);

        if (source && elf_is_file(object) && !hide(job, source, object, error))
            return FAIL_IN(error, "%s", object);
    }
    return true;
}
