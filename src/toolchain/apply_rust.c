#include "toolchain/job.h"

#include "base/file.h"
#include "base/path.h"

#include <stdlib.h>

bool rust_is_chosen(const char *const *argv)
{
    static const char separators[] = " \t\n;&|()'\"";
    const char *setting = getenv("HONE_RUST");
    bool named = false;
    Arena arena = {0};

    if (setting && *setting)
        return !text_equal(setting, "0");
    for (; *argv; argv++)
        for (const char *at = *argv; *at; at += strspn(at, separators)) {
            size_t length = strcspn(at, separators);

            named |=
                text_matches(path_name(arena_text_n(&arena, at, length)), LIST("cargo", "rustc"));
            at += length;
        }
    arena_free(&arena);
    return named;
}

static void add_llvm_option(Job *job, const char *option)
{
    words_add(job->arena, &job->flags, arena_format(job->arena, "-Cllvm-args=%s", option));
}

static bool apply_profile(Job *job, Error *error)
{
    Arena *arena = job->arena;

    if (!exchange_open_steady(exchange_path(arena, &job->exchange, WHOLE_PROFILE_NAME), error))
        return false;
    words_add(arena, &job->flags, "-Cprofile-use=" STEADY_PATH);
    add_llvm_option(job, "-no-pgo-warn-mismatch");
    add_llvm_option(job, "-pgo-view-raw-counts=text");
    if (job->compiler.llvm >= LLVM_FIRST_WITH_HASH_TRACE)
        add_llvm_option(job, "-pgo-trace-func-hash=");
    return clang_open_listing(job, error);
}

bool rust_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const Exchange *exchange = &job->exchange;

    if (exchange->sample || exchange->coverage)
        return job_refuse(job,
                          "--sample and --coverage need Clang, and this build is of "
                          "Rust; train with --instrument",
                          error);
    if (!compiler_supported(&job->compiler))
        return true;
    /* Cargo's own switch for LTO would rename every symbol. */
    if (exchange->lto && !job->crate.chooses_lto) {
        words_add(arena, &job->flags, "-Cembed-bitcode=yes");
        if (job->crate.can_lto && !job->crate.runs_in_build)
            words_add(arena, &job->flags, "-Clto=thin");
    }
    /* Build scripts too: they may share a library with the program, and then need the runtime. */
    if (exchange->mode == MODE_INSTRUMENT)
        words_add(arena, &job->flags, "-Cprofile-generate");
    return exchange->mode != MODE_USE || exchange->profile_kind != PROFILE_LLVM_IR ||
           apply_profile(job, error);
}

/* rustc lists the profile as an input, under a name that means nothing to Cargo. */
bool rust_mark_dependencies(Job *job, Error *error)
{
    static const char own_rule[] = "\n" STEADY_PATH ":", listed[] = " " STEADY_PATH;
    const char *path = job->crate.dependencies, *recipe = getenv(RECIPE_VARIABLE);
    Buffer marked = {0};
    Bytes text;

    if (!path || !file_exists(path))
        return true;
    if (!file_read(job->arena, path, &text, error))
        return false;
    for (const char *at = (const char *)text.data; *at;)
        if (text_starts_with(at, own_rule))
            at += strlen(own_rule);
        else if (text_starts_with(at, listed))
            at += strlen(listed);
        else
            buffer_add(&marked, at++, 1);
    buffer_format(&marked, "\n# env-dep:" RECIPE_VARIABLE "%s%s\n", recipe ? "=" : "",
                  recipe ? recipe : "");
    text = buffer_into_bytes(&marked, job->arena);
    return arena_check(job->arena, error) && file_write(path, text, error);
}
