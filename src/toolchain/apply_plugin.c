/* Adding the plugin to a compile or a link, and turning away compilers that cannot sample. */
#include "toolchain/job.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/plugin.h"

#include <stdlib.h>
#include <string.h>

bool job_targets_x86_64(const Job *job)
{
    const char *target = job->invocation.target;

    if (job->invocation.narrow)
        return false;
    return target ? text_matches(target, LIST("x86_64*linux*")) && !text_ends_with(target, "x32")
                  : job->compiler.targets_x86_64;
}

static PluginState examine(const Job *job, const Compiler *compiler)
{
    return plugin_examine(job->arena, job->exchange.helpers, compiler, job->exchange.folder);
}

static PluginState examine_own(const Job *job)
{
    Compiler compiler = job->compiler;

    compiler.targets_x86_64 = job_targets_x86_64(job);
    return examine(job, &compiler);
}

/* Projects compile their generators with another compiler than CC, which needs no sampling. */
static bool is_side_compiler(const Job *job)
{
    Arena *arena = job->arena;

    for (const char *const *variable = LIST("CC", "CXX"); *variable; variable++) {
        const char *value = getenv(*variable);
        const char *program =
            value ? path_search(arena, arena_text_n(arena, value, strcspn(value, " "))) : NULL;
        Compiler chosen;
        Error ignored;

        if (program &&
            compiler_identify(arena, program, job->exchange.folder, job->exchange.compiler_cache,
                              &chosen, &ignored) &&
            (chosen.family != job->compiler.family || chosen.major != job->compiler.major) &&
            examine(job, &chosen) == PLUGIN_WORKS)
            return true;
    }
    return false;
}

bool plugin_admit_sampling(Job *job, Error *error)
{
    PluginState state = job->invocation.sources.count ? examine_own(job) : PLUGIN_WORKS;

    if (state == PLUGIN_WORKS)
        return true;
    job->unsampled = true;
    job->refused = !is_side_compiler(job);
    return file_write(
        exchange_path(job->arena, &job->exchange, job->refused ? REFUSAL_NAME : UNSAMPLED_NAME),
        bytes_of_text(plugin_explain(job->arena, state, &job->compiler)), error);
}

bool plugin_add_compile_flags(Job *job, const char *const *options)
{
    if (!job->invocation.sources.count || examine_own(job) != PLUGIN_WORKS)
        return false;
    plugin_add_load_flags(job->arena,
                          plugin_path(job->arena, job->exchange.helpers, &job->compiler), options,
                          &job->flags);
    return true;
}

void plugin_add_link_flags(Job *job)
{
    Arena *arena = job->arena;
    const Invocation *invocation = &job->invocation;
    Words choice = invocation->linker_choice;

    if (!choice.count && words_contain(&job->flags, "-fuse-ld=lld"))
        words_add(arena, &choice, "-fuse-ld=lld");
    if ((invocation->lto || job->exchange.lto) && examine_own(job) == PLUGIN_WORKS &&
        plugin_suits_linker(arena, job->exchange.helpers, &job->compiler, &choice,
                            job->exchange.folder))
        words_add_all(arena, &job->flags,
                      LIST("-Xlinker", arena_format(arena, "--load-pass-plugin=%s",
                                                    plugin_path(arena, job->exchange.helpers,
                                                                &job->compiler))));
}
