/* Adding the plugin to a compile or a link, and turning away compilers that cannot sample. */
#include "toolchain/job.h"

#include "base/file.h"
#include "base/path.h"
#include "toolchain/plugin.h"

#include <stdlib.h>
#include <string.h>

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
    job->refused = state != PLUGIN_WRONG_TARGET && !is_side_compiler(job);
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

bool plugin_add_link_flags(Job *job)
{
    Arena *arena = job->arena;
    const Invocation *invocation = &job->invocation;

    if (!(invocation->lto || job->exchange.lto) || examine_own(job) != PLUGIN_WORKS ||
        linker_identify(job) != LINKER_LLD ||
        !plugin_suits_linker(arena, job->exchange.helpers, &job->compiler, &invocation->setup,
                             job->exchange.folder))
        return false;
    words_add_all(
        arena, &job->flags,
        LIST("-Xlinker", arena_format(arena, "--load-pass-plugin=%s",
                                      plugin_path(arena, job->exchange.helpers, &job->compiler))));
    return true;
}

/* Every file of C++ counts classes, since an inline function must have the same sites in all. */
void plugin_ask_for_sends(Job *job, Words *options)
{
    Arena *arena = job->arena;
    bool maps = job->exchange.mode == MODE_INSTRUMENT || job->exchange.sample;
    bool is_cxx = strstr(path_name(job->compiler.program), "++") ||
                  job_has_argument(job, LIST("c++", "-xc++"));

    if (!job->invocation.sources.count || examine_own(job) != PLUGIN_WORKS)
        return;
    for (size_t i = 0; i < job->invocation.sources.count; i++)
        is_cxx |= !text_matches(job->invocation.sources.items[i], LIST("*.[cim]"));
    if (is_cxx && maps)
        words_add(arena, options, "-hone-classes");
    if (is_cxx &&
        !job_has_argument(job, LIST("-fwhole-program-vtables", "-fvirtual-function-elimination",
                                    "-fdevirtualize-speculatively", "-fsanitize=*cfi*"))) {
        words_add_all(arena, &job->flags, LIST("-Xclang", "-fwhole-program-vtables"));
        words_add(arena, options, "-hone-own-type-tests");
    }
    if (maps && !is_cxx)
        words_add(arena, &job->flags, "-fno-discard-value-names");
    /* Naming a format for remarks makes none. It has Clang track places in the source, and unlike
     * a -g it yields to one that the project gives, wherever that comes from. */
    if (maps && !job_has_argument(job, LIST("-R*", "-f*optimization-record*", "-opt-record-*",
                                            "-fdebug-info-for-profiling", "-fsanitize*",
                                            "-fstack-usage"))) {
        words_add_all(arena, &job->flags, LIST("-Xclang", "-opt-record-format", "-Xclang", "yaml"));
        words_add(arena, options, "-hone-own-lines");
    }
}

bool coverage_admit(Job *job, Error *error)
{
    return job->compiler.family == COMPILER_CLANG ||
           job_refuse(job,
                      arena_format(job->arena,
                                   "--coverage needs Clang, and this build uses %s. Build "
                                   "with CC=clang CXX=clang++, or use --instrument",
                                   compiler_label(job->arena, &job->compiler)),
                      error);
}
