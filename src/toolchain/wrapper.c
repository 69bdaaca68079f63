#include "toolchain/wrapper.h"

#include "base/child.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/carrying.h"
#include "toolchain/command.h"
#include "toolchain/link_inputs.h"
#include "toolchain/names.h"

#include <stdlib.h>
#include <string.h>

static bool adds_counters(const Job *job)
{
    return job->exchange.sample || job->exchange.mode == MODE_INSTRUMENT;
}

static bool add_final_link_flags(Job *job, Error *error)
{
    bool follows_calls = job->exchange.prediction &&
                         job->exchange.profile_kind == PROFILE_LLVM_IR &&
                         job->compiler.family == COMPILER_CLANG;

    if ((job->exchange.sample || follows_calls) && plugin_add_link_flags(job) && follows_calls &&
        !clang_open_listing(job, error))
        return false;
    return (!adds_counters(job) || runtime_add_flags(job, error)) && stamp_add_flags(job, error);
}

/* -pipe would keep GCC's compiler proper from being run a second time. */
static void remove_clashing_flags(Job *job)
{
    const Invocation *invocation = &job->invocation;

    for (size_t i = 0; i < invocation->arguments.count; i++) {
        const char *argument = invocation->arguments.items[i];

        if (job->exchange.coverage && text_equal(argument, "-fcoverage-mcdc"))
            continue;
        if (words_contain(&invocation->profile_flags, argument) ||
            (job->compiler.family == COMPILER_GCC && invocation->sources.count &&
             text_equal(argument, "-pipe")))
            job_replace_argument(job, i, NULL);
    }
}

static bool add_profiling_flags(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;
    bool clang = job->compiler.family == COMPILER_CLANG;

    remove_clashing_flags(job);
    if (invocation->action == ACTION_LINK && !invocation->partial &&
        !add_final_link_flags(job, error))
        return false;
    if (job->links_only || job->refused || (job->exchange.sample && (job->unsampled || !clang)))
        return true;
    if (adds_counters(job) && invocation->sources.count && !counting_note_compiler(job, error))
        return false;
    return clang ? clang_add_flags(job, error) : gcc_add_flags(job, error);
}

static bool choose_flags(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;
    bool compiles = invocation->sources.count || invocation->precompiles;

    if (job->compiler.family == COMPILER_RUST) {
        /* The parsed arguments have the project's own profile flags taken out already. */
        if (job_changes_profiling(job) && invocation->profile_flags.count)
            job_replace_argument(job, 0, invocation->arguments.items[0]);
        return rust_add_flags(job, error);
    }
    if (job->exchange.sample && !plugin_admit_sampling(job, error))
        return false;
    if (job->exchange.coverage && compiles && !coverage_admit(job, error))
        return false;
    if (job->refused || !(job->is_linker || compiler_supported(&job->compiler)) ||
        (invocation->action != ACTION_LINK && !compiles))
        return true;
    if (!lto_add_flags(job, error))
        return false;
    return job->refused || !job_changes_profiling(job) || (invocation->partial && !compiles) ||
           add_profiling_flags(job, error);
}

/* Null for a command that Hone's choice of compiler does not bear on. */
static json_t *describe_compiler(const Job *job)
{
    const Compiler *compiler = &job->compiler;

    return job->links_only ? json_null()
                           : json_pack("[iiiii]", (int)compiler->family, compiler->major,
                                       compiler->minor, compiler->patch, compiler->llvm);
}

static bool write_record(Job *job, int status, Error *error)
{
    const Invocation *invocation = &job->invocation;
    const Compiler *compiler = &job->compiler;
    Words identities = {0}, sources = {0};
    const char *program = *compiler->program == '/'
                              ? compiler->program
                              : path_join(job->arena, job->directory, compiler->program);

    if (!status && invocation->action == ACTION_LINK && job_changes_profiling(job) &&
        !link_capture(job, error))
        return false;
    for (size_t i = 0; i < invocation->sources.count; i++)
        words_add(job->arena, &sources,
                  path_absolute(job->arena, job->directory, invocation->sources.items[i]));
    for (size_t i = 0; i < invocation->outputs.count; i++)
        words_add(job->arena, &identities, file_identity(job->arena, invocation->outputs.items[i]));
    return json_write_file(
        path_join(job->arena, job->folder, "record.json"),
        json_pack(
            "{so so so sO sO sO sO si sb so so sI so so so so so ss sb sO}", "sources",
            json_words(&sources), "directory", json_text(job->directory), "arguments",
            json_words(invocation->action == ACTION_COMPILE ? &invocation->arguments : &(Words){0}),
            "captures", job->captures, "layouts", job->layouts, "calls", job->calls, "pruned",
            job->pruned, "status", status, "links", invocation->action == ACTION_LINK, "program",
            json_text(program), "compiler", describe_compiler(job), "files",
            (json_int_t)invocation->sources.count, "outputs", json_words(&invocation->outputs),
            "identities", json_words(&identities), "inputs", json_words(&invocation->link_inputs),
            "flags", json_words(&invocation->flags), "profile_flags",
            json_words(&invocation->profile_flags), "optimization", invocation->optimization, "lto",
            invocation->lto || job->exchange.lto, "sightings", job->sightings),
        error);
}

static bool note_left_alone(const Job *job, const char *reason, Error *error)
{
    const Invocation *invocation = &job->invocation;

    return !invocation->sources.count ||
           file_write(exchange_path(job->arena, &job->exchange, LEFT_ALONE_NAME),
                      bytes_of_text(arena_format(job->arena, "%s, since %s",
                                                 invocation->sources.items[0], reason)),
                      error);
}

static bool leave_alone(Job *job, const Command *command, const char *reason, Error *error)
{
    bool changes_objects = job_changes_profiling(job) || job->exchange.lto;
    Child child;

    return note_left_alone(job, reason, error) &&
           (!changes_objects || !scope_links_freestanding(&job->invocation) ||
            freestanding_replace_inputs(job, error)) &&
           command_rewrite(job, command, &child, error) && child_become(&child, error);
}

/* The command is still recorded, and if it links, it still gets what other objects need. */
static bool leave_sources_alone(Job *job, const char *reason, Error *error)
{
    Invocation *invocation = &job->invocation;

    if (!note_left_alone(job, reason, error))
        return false;
    invocation->refuses_lto |= invocation->sources.count > 0;
    invocation->sources = (Words){0};
    invocation->precompiles = false;
    job->links_only = true;
    return true;
}

static bool identify(Job *job, const Command *command, Error *error)
{
    job->compiler.program = command->tool_path;
    job->links_only = job->is_linker;
    return job->is_linker ? linker_find_target(job, error)
                          : compiler_identify(job->arena, command->tool_path, job->exchange.folder,
                                              job->exchange.compiler_cache, &job->compiler, error);
}

static bool prepare(Job *job, const Command *command, Error *error)
{
    job->ccache = command->ccache;
    if (!exchange_add_job(job->arena, &job->exchange, &job->folder, error) ||
        !identify(job, command, error))
        return false;

    const char *reason = scope_of_command(job);
    if (reason)
        return leave_alone(job, command, reason, error);
    reason = scope_of_sources(job);
    if ((reason && !leave_sources_alone(job, reason, error)) || !choose_flags(job, error))
        return false;
    return !job->exchange.bolt || reason ||
           !(job->is_linker || compiler_supported(&job->compiler)) || bolt_add_flags(job, error);
}

static bool finish(Job *job, Error *error)
{
    return rust_mark_dependencies(job, error) && lto_finish(job, error) &&
           link_mend_dependencies(job, error) && (!job->wants_bolt || bolt_finish_link(job, error));
}

static bool run_job(Job *job, const Command *command, Buffer *diagnostics, int *status,
                    Error *error)
{
    ChildResult result;
    Child child;

    if (!prepare(job, command, error))
        return false;
    if (job->refused) {
        *status = 1;
        return true;
    }
    if (!command_rewrite(job, command, &child, error))
        return false;
    if (job->simple_stem)
        return gcc_run_simple(job, &child, status, error) && gcc_read_remarks(job, error) &&
               (*status || finish(job, error)) && write_record(job, *status, error);
    if (!arena_check(job->arena, error) || !child_run(&child, &result, error))
        return false;
    *status = result.status;
    if (!(job->compiler.family == COMPILER_GCC ? gcc_collect(job, error)
                                               : clang_collect(job, diagnostics, error)))
        return false;
    return (result.status || finish(job, error)) && write_record(job, result.status, error);
}

static bool parse_arguments(Job *job, const Command *command, bool is_rust, Error *error)
{
    const char *const *arguments = command->tool_argv + 1;

    if (is_rust)
        return rust_invocation_parse(job->arena, arguments, job->directory, &job->invocation,
                                     &job->crate, error);
    return (job->is_linker ? invocation_parse_linker : invocation_parse)(
        job->arena, arguments, job->directory, &job->invocation, error);
}

/* Leaves a mark that `hone build` can see. */
static bool pass_on(const Job *job, const Child *child, const char *mark, Error *error)
{
    return folder_create(exchange_path(job->arena, &job->exchange, mark), error) &&
           child_become(child, error);
}

/* In a build of C, rustc may link objects that count, so the link that it starts must be seen. */
static bool pass_on_rustc(const Job *job, const Command *command, Error *error)
{
    const char *preload = getenv("LD_PRELOAD"), *interceptor = getenv(INTERCEPTOR_VARIABLE);
    Child child = command->original;

    child.environment = LIST(arena_format(job->arena, "LD_PRELOAD=%s:%s",
                                          interceptor ? interceptor : "", preload ? preload : ""));
    return pass_on(job, &child, OTHER_LANGUAGE_NAME, error);
}

bool wrapper_run(Arena *arena, const char *const *arguments, Buffer *diagnostics, int *status,
                 Error *error)
{
    Job job = {.arena = arena};
    Command command;

    if (text_equal(arguments[0], CARRY_OPTION)) {
        bool ok = carrying_serve_plugin(arena, diagnostics, error);

        *status = !ok;
        return ok;
    }
    if (!arguments[0] || !arguments[1])
        return FAIL(error, "this program works only inside `hone build`");
    if (text_equal(arguments[0], GCC_STAGE_OPTION))
        return gcc_run_stage(arena, arguments + 1, status, error);
    if (!command_split(arena, arguments, &command))
        return child_become(&command.original, error);

    bool is_rust = is_rustc_name(path_name(command.tool_path));
    job.is_linker = is_linker_name(path_name(command.tool_path));
    if (!exchange_open(arena, &job.exchange, error) ||
        !path_current(arena, &job.directory, error) ||
        !parse_arguments(&job, &command, is_rust, error))
        return false;
    if (job.invocation.action == ACTION_QUERY)
        return child_become(&command.original, error);
    if (job.invocation.action == ACTION_PROBE || getenv(PROBING_VARIABLE))
        return pass_on(&job, &command.original, "probed", error);
    /* Cargo sets this for build scripts, which try rustc out. It names a crate for its own calls.
     */
    if (is_rust && getenv("OUT_DIR") && !getenv("CARGO_CRATE_NAME") && getenv("CARGO"))
        return child_become(&command.original, error);
    if (job.exchange.rust && job.is_linker)
        return child_become(&command.original, error);
    if (is_rust != job.exchange.rust)
        return is_rust ? pass_on_rustc(&job, &command, error)
                       : pass_on(&job, &command.original, OTHER_LANGUAGE_NAME, error);

    job.layouts = json_array();
    job.sightings = json_array();
    job.calls = json_array();
    job.pruned = json_array();
    job.captures = json_array();
    bool ok = run_job(&job, &command, diagnostics, status, error);
    json_decref(job.layouts);
    json_decref(job.sightings);
    json_decref(job.calls);
    json_decref(job.pruned);
    json_decref(job.captures);
    return ok;
}
