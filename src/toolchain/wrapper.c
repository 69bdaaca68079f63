#include "toolchain/wrapper.h"

#include "base/child.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "toolchain/carrying.h"
#include "toolchain/job.h"
#include "toolchain/names.h"

#include <stdlib.h>
#include <string.h>

/* A command split into launchers such as ccache, the compiler, and its arguments. */
typedef struct {
    Child original;
    const char *const *compiler_argv;
    const char *compiler_path;
} Command;

static bool split_command(Arena *arena, const char *const *arguments, Command *command)
{
    *command = (Command){.original = {.program = arguments[0], .argv = arguments + 1},
                         .compiler_argv = arguments + 1,
                         .compiler_path = arguments[0]};
    while (command->compiler_path && is_launcher_name(path_name(command->compiler_path))) {
        const char *next = *++command->compiler_argv;

        command->compiler_path = next && *next != '-' ? path_search(arena, next) : NULL;
    }
    return command->compiler_path;
}

/* The answer takes a trial link, so the wrappers of one build share it. */
static bool find_lto_route(const Job *job, LtoRoute *route, Error *error)
{
    Arena *arena = job->arena;
    const char *path = arena_format(arena, "%s/lto-%s", job->exchange.folder,
                                    digest_bytes(bytes_of_text(job->compiler.program)).hex);
    uint8_t answer;

    if (!file_peek(path, &answer, 1)) {
        answer = (uint8_t)compiler_lto_route(arena, &job->compiler, job->folder);
        if (!file_write(path, (Bytes){&answer, 1}, error))
            return false;
    }
    *route = (LtoRoute)answer;
    return *route != LTO_NONE ||
           FAIL(error, "%s cannot link with LTO; install %s, or leave out --lto",
                compiler_label(arena, &job->compiler), compiler_lto_package(arena, &job->compiler));
}

static bool changes_profiling(const Exchange *exchange)
{
    return exchange->mode != MODE_PLAIN || exchange->sample;
}

static bool add_final_link_flags(Job *job, Error *error)
{
    bool follows_calls = job->exchange.prediction &&
                         job->exchange.profile_kind == PROFILE_LLVM_IR &&
                         job->compiler.family == COMPILER_CLANG;

    if ((job->exchange.sample || follows_calls) && plugin_add_link_flags(job) && follows_calls &&
        !clang_open_listing(job, error))
        return false;
    if ((job->exchange.sample || job->exchange.mode == MODE_INSTRUMENT) &&
        !runtime_add_flags(job, error))
        return false;
    return stamp_add_flags(job, error);
}

static bool choose_flags(Job *job, Error *error)
{
    const Invocation *invocation = &job->invocation;
    bool links = invocation->action == ACTION_LINK;
    bool compiles = invocation->sources.count || invocation->precompiles;
    bool clang = job->compiler.family == COMPILER_CLANG;
    LtoRoute route = LTO_DEFAULT_LINKER;

    if (job->compiler.family == COMPILER_RUST)
        return rust_add_flags(job, error);
    if (job->exchange.sample && !plugin_admit_sampling(job, error))
        return false;
    if (job->exchange.coverage && (links || compiles) && !coverage_admit(job, error))
        return false;
    if (job->refused || !compiler_supported(&job->compiler) || (!links && !compiles))
        return true;
    if (job->exchange.lto && !invocation->lto) {
        if (clang && links && !invocation->linker_choice.count &&
            !find_lto_route(job, &route, error))
            return false;
        compiler_add_lto_flags(job->arena, &job->compiler, route, &job->flags);
    }
    if (!changes_profiling(&job->exchange) || (invocation->partial && !compiles))
        return true;
    if (links && !invocation->partial && !add_final_link_flags(job, error))
        return false;
    if (job->exchange.sample && (job->unsampled || !clang))
        return true;
    return clang ? clang_add_flags(job, error) : gcc_add_flags(job, error);
}

/* -pipe would keep GCC's compiler proper from being run a second time. */
static bool is_unwanted(const Job *job, const char *argument)
{
    if (job->exchange.coverage && text_equal(argument, "-fcoverage-mcdc"))
        return false;
    return changes_profiling(&job->exchange) &&
           (words_contain(&job->invocation.profile_flags, argument) ||
            (job->compiler.family == COMPILER_GCC && text_equal(argument, "-pipe")));
}

static Child rewrite_command(Job *job, const Command *command)
{
    Arena *arena = job->arena;
    const char *const *arguments = command->compiler_argv + 1;
    Child child = command->original;
    Words argv = {0};

    if (!job->flags.count && !job->leading.count)
        return child;
    /* The other launchers compile in a server, which cannot reach the profile. */
    if (job->ccache)
        words_add(arena, &argv, child.argv[0]);
    else
        child.program = command->compiler_path;
    words_add(arena, &argv, command->compiler_argv[0]);
    /* Here no -x has yet made sources of them. */
    words_add_all(arena, &argv, job->leading.items);

    /* Response files stay as they are unless something in them has to go. */
    if (job->compiler.family == COMPILER_RUST && job->invocation.profile_flags.count &&
        changes_profiling(&job->exchange))
        arguments = job->invocation.arguments.items;
    for (size_t i = 0; i < job->invocation.arguments.count; i++)
        if (is_unwanted(job, job->invocation.arguments.items[i]))
            arguments = job->invocation.arguments.items;
    for (; *arguments && !text_equal(*arguments, "--"); arguments++)
        if (!is_unwanted(job, *arguments))
            words_add(arena, &argv, *arguments);
    words_add_all(arena, &argv, job->flags.items);
    words_add_all(arena, &argv, arguments);

    child.argv = argv.items;
    child.environment = job->environment.items;
    child.err_path = job->err_path;
    return child;
}

static bool write_record(Job *job, int status, Error *error)
{
    const Invocation *invocation = &job->invocation;
    const Compiler *compiler = &job->compiler;
    Words identities = {0};
    const char *program = *compiler->program == '/'
                              ? compiler->program
                              : path_join(job->arena, job->directory, compiler->program);

    if (!status && invocation->action == ACTION_LINK && changes_profiling(&job->exchange) &&
        !link_capture(job, error))
        return false;
    for (size_t i = 0; i < invocation->outputs.count; i++)
        words_add(job->arena, &identities, file_identity(job->arena, invocation->outputs.items[i]));
    return json_write_file(
        path_join(job->arena, job->folder, "record.json"),
        json_pack("{sO sO sO sO si sb so s[iiiii] sI so so so so so ss sb sO}", "captures",
                  job->captures, "layouts", job->layouts, "calls", job->calls, "pruned",
                  job->pruned, "status", status, "links", invocation->action == ACTION_LINK,
                  "program", json_text(program), "compiler", (int)compiler->family, compiler->major,
                  compiler->minor, compiler->patch, compiler->llvm, "files",
                  (json_int_t)invocation->sources.count, "outputs",
                  json_words(&invocation->outputs), "identities", json_words(&identities), "inputs",
                  json_words(&invocation->link_inputs), "flags", json_words(&invocation->flags),
                  "profile_flags", json_words(&invocation->profile_flags), "optimization",
                  invocation->optimization, "lto", invocation->lto || job->exchange.lto,
                  "sightings", job->sightings),
        error);
}

static bool run_job(Job *job, const Command *command, Buffer *diagnostics, int *status,
                    Error *error)
{
    ChildResult result;

    if (command->compiler_argv == command->original.argv + 1 &&
        text_equal(path_name(command->original.program), "ccache"))
        job->ccache = command->original.program;
    if (!exchange_add_job(job->arena, &job->exchange, &job->folder, error) ||
        !compiler_identify(job->arena, command->compiler_path, job->exchange.folder,
                           job->exchange.compiler_cache, &job->compiler, error) ||
        !choose_flags(job, error) ||
        (job->exchange.bolt && compiler_supported(&job->compiler) && !bolt_add_flags(job, error)))
        return false;
    if (job->refused) {
        *status = 1;
        return true;
    }

    Child child = rewrite_command(job, command);
    if (job->simple_stem)
        return gcc_run_simple(job, &child, status, error) && gcc_read_remarks(job, error) &&
               write_record(job, *status, error);
    if (!arena_check(job->arena, error) || !child_run(&child, &result, error))
        return false;
    *status = result.status;
    if (!(job->compiler.family == COMPILER_GCC ? gcc_collect(job, error)
                                               : clang_collect(job, diagnostics, error)))
        return false;
    if (!result.status &&
        (!rust_mark_dependencies(job, error) || (job->wants_bolt && !bolt_finish_link(job, error))))
        return false;
    return write_record(job, result.status, error);
}

static bool parse_arguments(Job *job, const Command *command, bool is_rust, Error *error)
{
    const char *const *arguments = command->compiler_argv + 1;

    return is_rust
               ? rust_invocation_parse(job->arena, arguments, job->directory, &job->invocation,
                                       &job->crate, error)
               : invocation_parse(job->arena, arguments, job->directory, &job->invocation, error);
}

/* Leaves a mark that `hone build` can see. */
static bool pass_on(const Job *job, const Command *command, const char *mark, Error *error)
{
    return folder_create(exchange_path(job->arena, &job->exchange, mark), error) &&
           child_become(&command->original, error);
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
    if (!split_command(arena, arguments, &command))
        return child_become(&command.original, error);

    bool is_rust = is_rustc_name(path_name(command.compiler_path));
    if (!exchange_open(arena, &job.exchange, error) ||
        !path_current(arena, &job.directory, error) ||
        !parse_arguments(&job, &command, is_rust, error))
        return false;
    if (job.invocation.action == ACTION_QUERY)
        return child_become(&command.original, error);
    if (job.invocation.action == ACTION_PROBE || getenv(PROBING_VARIABLE))
        return pass_on(&job, &command, "probed", error);
    /* Cargo sets this for build scripts, which try rustc out. It names a crate for its own calls.
     */
    if (is_rust && getenv("OUT_DIR") && !getenv("CARGO_CRATE_NAME") && getenv("CARGO"))
        return child_become(&command.original, error);
    if (is_rust != job.exchange.rust)
        return pass_on(&job, &command, OTHER_LANGUAGE_NAME, error);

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
