/* BOLT's part of a link.
 *
 * BOLT needs a program header for its code. If it makes a new table of them, `strip` silently
 * breaks the file. If it takes the stack's header, the threads' stacks become executable. So the
 * link is made to have a spare header, for a note of its own alignment, and the stack's goes there.
 */
#include "toolchain/job.h"

#include "base/clock.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "format/elf.h"

#include <elf.h>
#include <unistd.h>

enum { SPARE_ALIGNMENT = 8 };

static const char spare_section[] = ".note.hone.spare", index_name[] = "layouts/index.json";

/* BOLT pads notes to four bytes whatever their alignment. This length comes out the same. */
static const char spare_owner[] = "Hone spare";

static const char *layout_path(Arena *arena, const Exchange *exchange, size_t index)
{
    return arena_format(arena, "%s/layouts/%zu.yaml", exchange->folder, index);
}

bool bolt_prepare_layouts(const Exchange *exchange, const Recipe *recipe, Error *error)
{
    Arena arena = {0};
    json_t *index = json_array();
    bool ok = folder_create(exchange_path(&arena, exchange, "layouts"), error);

    for (size_t i = 0; ok && i < recipe->layouts.count; i++) {
        const Layout *layout = &recipe->layouts.items[i];

        json_array_append_new(index, json_pack("{so so}", "path", json_text(layout->path), "code",
                                               json_text(layout->code)));
        ok = file_write(layout_path(&arena, exchange, i), layout->counts, error);
    }
    ok = ok &&
         json_write_file(exchange_path(&arena, exchange, index_name), json_incref(index), error);
    json_decref(index);
    arena_free(&arena);
    return ok;
}

static const char *linked_name(const Job *job)
{
    return path_shorten(job->exchange.directory, job->invocation.outputs.items[0]);
}

/* The build may use other folders than it did in training. */
static bool choose_layout(Job *job, Error *error)
{
    Arena *arena = job->arena;
    json_t *index = json_read_file(exchange_path(arena, &job->exchange, index_name), error);
    size_t best = 0;

    if (!index)
        return false;
    for (size_t i = 0; i < json_array_size(index); i++) {
        const json_t *entry = json_array_get(index, i);
        const char *path = json_get_text(arena, entry, "path");
        size_t shared = text_equal(path, linked_name(job))
                            ? SIZE_MAX
                            : path_shared_tail(path, linked_name(job));

        if (shared > best) {
            best = shared;
            job->layout_code = json_get_text(arena, entry, "code");
            job->layout = *job->layout_code ? layout_path(arena, &job->exchange, i) : NULL;
        }
    }
    json_decref(index);
    return true;
}

static void note_outcome(Job *job, LayoutFate fate, const char *reason)
{
    json_array_append_new(job->layouts, json_pack("{so si so}", "path", json_text(linked_name(job)),
                                                  "fate", (int)fate, "reason", json_text(reason)));
}

static const char *find_obstacle(const Job *job)
{
    if (!job_targets_x86_64(job))
        return "it is not for Linux on x86-64";
    if (job->invocation.has_script || job->invocation.omits_startup)
        return "it has its own linker script or start-up code";
    return job->invocation.strips ? "the link strips it; leave that to packaging" : NULL;
}

bool bolt_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const Invocation *invocation = &job->invocation;

    /* BOLT splits functions itself, and cannot join those that GCC has split. */
    if (job->compiler.family == COMPILER_GCC)
        words_add(arena, &job->flags, "-fno-reorder-blocks-and-partition");
    if (invocation->action != ACTION_LINK || invocation->partial ||
        invocation->outputs.count != 1 || job->crate.runs_in_build)
        return true;
    if (!job->exchange.bolt_counts && !choose_layout(job, error))
        return false;
    if (!job->exchange.bolt_counts && !job->layout)
        return true;

    const char *obstacle = find_obstacle(job), *path;
    if (obstacle) {
        note_outcome(job, LAYOUT_LEFT, obstacle);
        return true;
    }

    Buffer object = {0};
    elf_write_note_object(spare_section, SPARE_ALIGNMENT, spare_owner, 1, bytes_of_text(""),
                          &object);
    if (!exchange_keep_input(arena, &job->exchange, "spare", ".o",
                             buffer_into_bytes(&object, arena), &path, error))
        return false;
    job_add_linker_option(job, &job->flags, path);
    job_add_linker_option(job, &job->flags, "--emit-relocs");
    job->wants_bolt = true;
    return true;
}

typedef struct {
    const char *path;
    Bytes bytes;
    ElfFile elf;
    const ElfSegment *stack, *spare;
    Digest code;
} Linked;

/* The linker may add its note of properties to the spare header. That has another of its own. */
static bool is_spare(const ElfFile *elf, const ElfSegment *segment)
{
    const ElfSection *spare = elf_find_section(elf, spare_section);
    const ElfSection *properties = elf_find_section(elf, ".note.gnu.property");
    const Bytes *notes = &segment->contents;

    return segment->type == PT_NOTE && spare && notes->data <= spare->contents.data &&
           spare->contents.data < notes->data + notes->size &&
           notes->size <= spare->contents.size + (properties ? properties->contents.size : 0);
}

static bool read_linked(Arena *arena, Linked *linked, Error *error)
{
    ElfFile *elf = &linked->elf;

    if (!file_read(arena, linked->path, &linked->bytes, error) ||
        !elf_read(arena, linked->bytes, elf, error))
        return false;
    for (size_t i = 0; i < elf->segments.count; i++)
        if (elf->segments.items[i].type == PT_GNU_STACK)
            linked->stack = &elf->segments.items[i];
        else if (is_spare(elf, &elf->segments.items[i]))
            linked->spare = &elf->segments.items[i];

    const ElfSection *text = elf_find_section(elf, ".text");
    linked->code = digest_bytes(text ? text->contents : bytes_of_text(""));
    return (linked->stack && linked->spare) ||
           FAIL(error, "its linker left no program header to spare; link with ld or lld");
}

static bool restore_stack_header(Arena *arena, const Linked *linked, const char *path, Error *error)
{
    Bytes spare = linked->spare->header, bytes;
    size_t offset = (size_t)(spare.data - linked->bytes.data);

    if (!file_read(arena, path, &bytes, error))
        return false;
    if (bytes.size < offset + spare.size ||
        memcmp(bytes.data + offset, spare.data, spare.size) != 0)
        return FAIL(error, "BOLT moved its program headers");
    memcpy((uint8_t *)bytes.data + offset, linked->stack->header.data, spare.size);
    return file_write(path, bytes, error);
}

static bool rewrite(Job *job, const Linked *linked, Words *options, Error *error)
{
    Arena *arena = job->arena;
    const char *draft = path_join(arena, job->folder, "rewritten");

    /* BOLT's own note would hold paths, and huge pages would add megabytes of padding. */
    words_add_all(arena, options, LIST("--no-huge-pages", "--bolt-info=false"));
    /* Counters would need a second header, but nobody ships those. */
    if (job->layout)
        words_add(arena, options, "--use-gnu-stack");
    return bolt_run(arena, job->exchange.bolt, linked->path, draft, options->items,
                    path_join(arena, job->folder, "bolt.log"), error) &&
           (!job->layout || restore_stack_header(arena, linked, draft, error)) &&
           file_copy(draft, linked->path, clock_file_mark(), error);
}

static bool instrument(Job *job, const Linked *linked, Error *error)
{
    Arena *arena = job->arena;
    const char *name = linked_name(job);
    const char *folder =
        path_join(arena, job->exchange.bolt_counts, digest_bytes(bytes_of_text(name)).hex);
    Words options = {0};

    words_add_all(arena, &options,
                  LIST("--instrument",
                       arena_format(arena, "--instrumentation-file=%s/" BOLT_RUN_NAME, folder)));
    /* A server may never reach exit(), so a process beside it writes its counts every second. */
    words_add_all(arena, &options,
                  job->exchange.bolt_watches ? LIST("--instrumentation-sleep-time=1",
                                                    "--instrumentation-no-counters-clear")
                                             : LIST("--instrumentation-file-append-pid"));
    return folder_create(folder, error) &&
           file_write(path_join(arena, folder, BOLT_ORIGINAL_NAME), linked->bytes, error) &&
           json_write_file(path_join(arena, folder, BOLT_ABOUT_NAME),
                           json_pack("{so ss}", "path", json_text(name), "code", linked->code.hex),
                           error) &&
           rewrite(job, linked, &options, error);
}

static bool lay_out(Job *job, const Linked *linked, Error *error)
{
    Arena *arena = job->arena;
    bool same_code = text_equal(linked->code.hex, job->layout_code);
    Words options = {0};

    /* No folding of identical functions: a program may compare their addresses. */
    words_add_all(arena, &options,
                  LIST("--data", job->layout, "--reorder-blocks=ext-tsp",
                       "--reorder-functions=cdsort", "--split-functions", "--split-all-cold",
                       "--split-eh"));
    if (!same_code)
        words_add(arena, &options, "--infer-stale-profile");
    if (elf_find_section(&linked->elf, ".debug_info"))
        words_add(arena, &options, "--update-debug-sections");
    if (!rewrite(job, linked, &options, error))
        return false;
    note_outcome(job, same_code ? LAYOUT_EXACT : LAYOUT_CARRIED, NULL);
    return true;
}

bool bolt_finish_link(Job *job, Error *error)
{
    Linked linked = {.path = job->invocation.outputs.items[0]};

    if (read_linked(job->arena, &linked, error) &&
        (job->layout ? lay_out(job, &linked, error) : instrument(job, &linked, error)))
        return true;
    /* The workloads may not even run this file. */
    if (!job->layout && error->code == ERROR_FAILED) {
        note_outcome(job, LAYOUT_LEFT, error->message);
        return true;
    }
    /* As after any link that fails, or the next build would take the file as finished. */
    unlink(linked.path);
    error_append(error, "\n`hone build --no-recipe` uses the profile alone.");
    return FAIL_IN(error, "cannot lay out %s", linked_name(job));
}
