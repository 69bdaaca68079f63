/* Applying a profile with Clang. Each compile gets the whole profile, so that hot and cold mean
 * the same in every file, with static functions renamed for this build's paths. */
#include "toolchain/job.h"

#include "analysis/respell.h"
#include "base/digest.h"
#include "base/file.h"
#include "base/path.h"
#include "format/llvm.h"
#include "format/sources.h"
#include "profile/namesakes.h"
#include "toolchain/clang_sources.h"
#include "toolchain/names.h"
#include "toolchain/owned_sources.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char profile_index[] = "profile/index.json";

static bool prepare(Arena *arena, const Exchange *exchange, const Profile *profile,
                    Profile *trained, Error *error)
{
    Words paths = {0}, separators = {0}, tags = {0};
    Table tags_seen = {0};
    ProfileTarget target = {.format = FORMAT_INDEXED};

    for (size_t i = 0; i < profile->symbols.count; i++)
        profile_add_symbol(trained, profile->symbols.items[i]);

    for (size_t i = 0; i < profile->functions.count; i++) {
        const Function *function = &profile->functions.items[i];
        const char *path = llvm_name_path(arena, function->name);
        const char *tag = tag_of_name(function->name);

        /* A file that never ran is listed too, so that it takes no other file for itself. */
        if (path && (!paths.count || !text_equal(paths.items[paths.count - 1], path)))
            words_add(arena, &paths, path);
        /* Zeros would make a function cold. Without a record it is compiled as usual. */
        if (!function_weight(function) && !function_is_marked(function))
            continue;
        if (!profile_add_function(trained, function, error))
            return false;
        if (path)
            words_add_once(arena, &separators, function->name[strlen(path)] == ':' ? ":" : ";");
        if (tag && !table_has(&tags_seen, digest_name(tag))) {
            table_add(arena, &tags_seen, digest_name(tag), 0);
            words_add(arena, &tags, tag);
        }
    }
    return arena_check(arena, error) &&
           profile_save(trained, exchange_path(arena, exchange, WHOLE_PROFILE_NAME), &target,
                        error) &&
           json_write_file(exchange_path(arena, exchange, profile_index),
                           json_pack("{sb so so ss}", "suits_all",
                                     target.indexed_version == INDEXED_OLDEST_WRITTEN, "paths",
                                     json_words(&paths), "tags", json_words(&tags), "separators",
                                     words_join(arena, &separators, "")),
                           error);
}

bool clang_prepare_profile(const Exchange *exchange, const Profile *profile,
                           const Profile *const *extras, Error *error)
{
    Profile trained = {.kind = profile->kind,
                       .traits = profile->traits & ~(unsigned)TRAIT_TEMPORAL};
    Arena arena = {0};
    bool ok = true;

    for (; extras && *extras; extras++) {
        for (size_t i = 0; ok && i < (*extras)->functions.count; i++)
            ok = profile_add_function(&trained, &(*extras)->functions.items[i], error);
        for (size_t i = 0; i < (*extras)->symbols.count; i++)
            profile_add_symbol(&trained, (*extras)->symbols.items[i]);
    }
    ok = ok && prepare(&arena, exchange, profile, &trained, error);
    profile_free(&trained);
    arena_free(&arena);
    return ok;
}

static uint32_t affinity_of(Arena *arena, const char *known, const char *source,
                            const char *absolute)
{
    if (!text_equal(path_name(known), path_name(source)))
        return 0;
    known = path_clean(arena, known);
    return text_equal(known, path_clean(arena, source)) ? UINT32_MAX
                                                        : path_affinity(known, absolute);
}

/* Notes the paths in the profile that best stand for `source`: several, if it was trained under
 * several spellings. */
static void match_source(Job *job, const Words *known, const char *source)
{
    const char *absolute = path_absolute(job->arena, job->directory, source);
    uint32_t best = 0;

    for (size_t i = 0; i < known->count; i++) {
        uint32_t affinity = affinity_of(job->arena, known->items[i], source, absolute);

        best = affinity > best ? affinity : best;
    }
    for (size_t i = 0; best && i < known->count; i++) {
        if (affinity_of(job->arena, known->items[i], source, absolute) != best)
            continue;

        /* Of two sources that want one path, the one that is spelled like it wins. */
        if (best == UINT32_MAX || !words_contain(&job->named_sources, known->items[i])) {
            words_add(job->arena, &job->trained_paths, known->items[i]);
            words_add(job->arena, &job->trained_as, source);
        }
    }
}

/* How the paths of other files changed. It matters for call targets there, which only LTO can
 * promote. A file with no static function of its own learns it from a neighbour. */
static Respelling guess_respelling(const Job *job, const Words *known)
{
    Arena *arena = job->arena;
    const char *source = job->named_sources.items[0];

    if (job->trained_paths.count)
        return respelling_between(arena, job->trained_paths.items[0], job->trained_as.items[0]);

    Respelling best = {"", ""};
    uint32_t best_affinity = 0;
    for (size_t i = 0; (job->exchange.lto || job->invocation.lto) && i < known->count; i++) {
        const char *neighbour = arena_format(arena, "%.*s%s", (int)(path_name(source) - source),
                                             source, path_name(known->items[i]));
        uint32_t affinity = affinity_of(arena, known->items[i], neighbour,
                                        path_absolute(arena, job->directory, neighbour));

        if (affinity > best_affinity && file_exists(neighbour)) {
            best = respelling_between(arena, known->items[i], neighbour);
            best_affinity = affinity;
        }
    }
    return best;
}

static bool write_renamed(const char *from, const Words *owners, const LlvmRenaming *renaming,
                          int release, const char *to, Error *error)
{
    Profile profile = {0}, renamed = {0};
    bool ok = profile_load(from, NULL, &profile, error) &&
              (!owners->count || namesakes_claim(&profile, owners) || FAIL_MEMORY(error)) &&
              llvm_rename(&profile, renaming, &renamed, error);

    /* Two records may have become one, and LTO refuses summaries that differ. */
    renamed.summarized = &profile;
    ok = ok &&
         profile_save(&renamed, to,
                      &(ProfileTarget){.format = FORMAT_INDEXED, .llvm_release = release}, error);

    profile_free(&profile);
    profile_free(&renamed);
    return ok;
}

static bool fit_profile(Job *job, const char **path, Error *error)
{
    Arena *arena = job->arena;
    json_t *index = json_read_file(exchange_path(arena, &job->exchange, profile_index), error);

    if (!index)
        return false;

    Words known = json_get_words(arena, index, "paths"),
          tags = json_get_words(arena, index, "tags");
    const char *separators = json_get_text(arena, index, "separators");
    const char *separator = job->compiler.major >= LLVM_FIRST_WITH_SEMICOLON ? ";" : ":";
    int release = json_get_flag(index, "suits_all") ? 0 : job->compiler.major;
    json_decref(index);
    owned_sources_match(job, &tags);
    clang_name_sources(job);
    if (!arena_check(arena, error))
        return false;
    for (size_t i = 0; i < job->named_sources.count; i++)
        match_source(job, &known, job->named_sources.items[i]);

    LlvmRenaming renaming = {job->trained_paths, job->trained_as, guess_respelling(job, &known),
                             *separator};
    const char *old_paths = words_join(arena, &renaming.old_paths, "\n");
    const char *new_paths = words_join(arena, &renaming.new_paths, "\n");
    *path = exchange_path(arena, &job->exchange, WHOLE_PROFILE_NAME);
    if (!release && !job->owners.count && text_equal(old_paths, new_paths) &&
        text_equal(renaming.others.from, renaming.others.to) &&
        (!*separators || text_equal(separators, separator)))
        return true;

    /* One change of prefix usually serves a whole build, so its result is shared. */
    bool shared = renaming.old_paths.count <= 1;
    const char *key =
        arena_format(arena, "%d%s\n%s\n%s\n%s\n%s\n%s", release, separator, renaming.others.from,
                     renaming.others.to, shared ? "" : old_paths, shared ? "" : new_paths,
                     words_join(arena, &job->owners, "@"));
    const char *whole = *path;
    *path = arena_format(arena, "%s/profile/%s.profdata", job->exchange.folder,
                         digest_bytes(bytes_of_text(key)).hex);
    return arena_check(arena, error) &&
           (file_exists(*path) ||
            write_renamed(whole, &job->owners, &renaming, release, *path, error));
}

/* Clang colours its diagnostics only when it sees the terminal itself. */
static bool needs_color_flag(const Invocation *invocation)
{
    for (size_t i = 0; i < invocation->flags.count; i++)
        if (strstr(invocation->flags.items[i], "color"))
            return false;
    return isatty(STDERR_FILENO) && !getenv("NO_COLOR") && !text_equal(getenv("TERM"), "dumb");
}

/* The maps' digest is in the option so that ccache takes notice of it. */
static bool add_plugin_for_profile(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const char *digest = job->exchange.map_digest;
    Words options = {0};

    if (job->exchange.sample)
        words_add(arena, &options, "-hone-sample=" STEADY_PATH);
    if (job->exchange.workloads)
        words_add(arena, &options,
                  arena_format(arena, "-hone-versions=%s", job->exchange.workloads));
    if (job->exchange.prediction)
        words_add(arena, &options,
                  arena_format(arena, "-hone-predict=%s", job->exchange.prediction));
    if (job->exchange.prediction || job->exchange.sample)
        plugin_ask_for_sends(job, &options);
    if (digest || job->exchange.sample)
        words_add(arena, &options, owned_sources_option(job));
    if (digest) {
        words_add(arena, &options, arena_format(arena, "-hone-carry=%s", digest));
        words_add(arena, &job->environment, arena_format(arena, JOB_VARIABLE "=%s", job->folder));
    }
    return !options.count || plugin_add_compile_flags(job, options.items) || !digest ||
           file_write(exchange_path(arena, &job->exchange, UNCARRIED_NAME),
                      bytes_of_text(compiler_label(arena, &job->compiler)), error);
}

bool clang_open_listing(Job *job, Error *error)
{
    if (job->err_path)
        return true;
    /* LLVM writes its listing a few bytes at a time, and in rustc from several threads. */
    job_preload(job, WHOLE_LINES_NAME);
    if (job->compiler.family == COMPILER_CLANG && needs_color_flag(&job->invocation))
        words_add(job->arena, &job->flags, "-fcolor-diagnostics");
    job->err_path = LISTING_PATH;
    return exchange_open_listing(error);
}

/* Two passes would keep a loop's counts in registers until it ends, and a server's never does. */
static void keep_counts_in_memory(Job *job)
{
    const Invocation *invocation = &job->invocation;

    /* Clang 14 refuses an option that is given twice. */
    if (invocation->sources.count && !job_has_argument(job, LIST("*-do-counter-promotion*")))
        words_add_all(job->arena, &job->flags, LIST("-mllvm", "-do-counter-promotion=false"));
    if (job_has_argument(job, LIST("*-disable-licm-promotion*")))
        return;
    if (invocation->sources.count)
        words_add_all(job->arena, &job->flags, LIST("-mllvm", "-disable-licm-promotion"));
    if (invocation->action == ACTION_LINK && (invocation->lto || job->exchange.lto) &&
        job_targets_x86_64(job))
        words_add(job->arena, &job->flags, "-Wl,-plugin-opt=-disable-licm-promotion");
}

static bool add_instrumentation(Job *job, Error *error)
{
    Arena *arena = job->arena;
    Words options = {0};

    words_add_all(arena, &job->flags,
                  job->exchange.coverage ? LIST("-fprofile-instr-generate", "-fcoverage-mapping")
                                         : LIST("-fprofile-generate"));
    keep_counts_in_memory(job);
    if (!job->exchange.coverage) {
        words_add_all(arena, &options, LIST("-hone-map", owned_sources_option(job)));
        plugin_ask_for_sends(job, &options);
    }
    if (job->exchange.prune)
        words_add(arena, &options, "-hone-prune");

    bool loaded = options.count && plugin_add_compile_flags(job, options.items);
    if (!job->exchange.prune || !job->invocation.sources.count)
        return true;
    return loaded ? clang_open_listing(job, error)
                  : file_write(exchange_path(arena, &job->exchange, UNPRUNED_NAME),
                               bytes_of_text(compiler_label(arena, &job->compiler)), error);
}

bool clang_add_flags(Job *job, Error *error)
{
    Arena *arena = job->arena;
    const char *path;

    /* Counters, or a cold loop, can keep a vectorize pragma from being honoured. */
    words_add(arena, &job->flags, "-Wno-error=pass-failed");
    if (job->exchange.mode == MODE_INSTRUMENT)
        return add_instrumentation(job, error);
    if (job->exchange.profile_kind != PROFILE_LLVM_IR || !job->invocation.sources.count)
        return true;
    if (!fit_profile(job, &path, error) || !exchange_open_steady(path, error))
        return false;
    words_add_all(arena, &job->flags,
                  LIST(("-fprofile-use=" STEADY_PATH), "-mllvm", "-no-pgo-warn-mismatch"));
    if (!add_plugin_for_profile(job, error))
        return false;
    if (job->exchange.mode != MODE_USE)
        return true;
    words_add_all(arena, &job->flags, LIST("-mllvm", "-pgo-view-raw-counts=text"));
    if (job->compiler.major >= LLVM_FIRST_WITH_HASH_TRACE)
        words_add_all(arena, &job->flags, LIST("-mllvm", "-pgo-trace-func-hash="));
    else if (!job_has_argument(job, LIST("*-pgo-warn-missing-function*", "*-serialize-diagnostics",
                                         "-fmessage-length=[1-9]*", "-fdiagnostics-format=sarif")))
        words_add_all(arena, &job->flags,
                      LIST("-mllvm", "-pgo-warn-missing-function", "-Wno-error=backend-plugin"));
    return clang_open_listing(job, error);
}
