#include "toolchain/build.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/path.h"
#include "format/gcc.h"
#include "format/provenance.h"
#include "store/maps.h"
#include "toolchain/carrying.h"
#include "toolchain/job.h"
#include "toolchain/linked.h"
#include "toolchain/stale.h"
#include "toolchain/stamp.h"
#include "toolchain/tally.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    Store *store;
    const BuildRequest *request;
    Build *build;
    Exchange exchange;
    Words environment;
    ProfileFiles profile_files;
    Bundle stored_maps;
    const Bundle *maps;
    Bytes shapes;
    const char *versions_digest, *prediction_digest;
    ProgramMap map;
    Prediction prediction;
    Tally tally;
} Builder;

/* Files made with another plugin or runtime do not go with this one's. */
static void describe_helpers(Builder *builder, Words *parts)
{
    Arena *arena = &builder->build->arena;
    Words files = {0};
    Error ignored; /* a file that is missing is reported where it is needed */

    folder_list(arena, builder->exchange.helpers, (FolderFilter){.links = true}, &files, &ignored);
    for (size_t i = 0; i < files.count; i++) {
        Digest digest;

        if (text_matches(path_name(files.items[i]), LIST("plugin-*", "runtime-*")) &&
            digest_file(files.items[i], &digest, &ignored))
            words_add(arena, parts, arena_text(arena, digest.hex));
    }
}

static bool runs_in_shell(const char *const *argv)
{
    return text_ends_with(argv[0], "sh") && text_equal(argv[1], "-c") && argv[2] && !argv[3];
}

/* Such as `make CFLAGS='-O2 -g'`, alike with and without a shell. */
static void describe_settings(Arena *arena, const char *const *argv, Words *parts)
{
    Words words = {0};

    if (runs_in_shell(argv))
        shell_split(arena, argv[2], &words);
    else
        words_add_all(arena, &words, argv);
    for (size_t i = 0; i < words.count; i++) {
        size_t name = strspn(words.items[i], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_");

        if (name && words.items[i][name] == '=')
            words_add(arena, parts, words.items[i]);
    }
}

static void describe_layouts(Builder *builder, Words *parts)
{
    Arena *arena = &builder->build->arena;
    const BuildRequest *request = builder->request;

    words_add(arena, parts, arena_format(arena, "bolt %d", request->bolt.release));
    for (size_t i = 0; i < request->recipe.layouts.count; i++)
        words_add(arena, parts,
                  arena_text(arena, digest_bytes(request->recipe.layouts.items[i].counts).hex));
}

static bool adds_counters(const BuildRequest *request)
{
    return request->sample || request->mode == MODE_INSTRUMENT;
}

/* Everything that Hone knows to affect the code, short of the sources. */
static const char *describe_recipe(Builder *builder)
{
    Arena *arena = &builder->build->arena;
    const BuildRequest *request = builder->request;
    Words parts = {0};

    words_add_all(arena, &parts,
                  LIST(build_mode_name(request->mode, request->sample, request->coverage),
                       request->recipe.lto ? "lto" : "",
                       arena_text(arena, profile_files_digest(&builder->profile_files).hex)));
    if (builder->exchange.workloads)
        words_add_all(arena, &parts, LIST(builder->exchange.workloads, builder->versions_digest));
    if (builder->prediction_digest)
        words_add(arena, &parts, builder->prediction_digest);
    if (builder->exchange.bolt)
        describe_layouts(builder, &parts);
    if (request->prune)
        words_add(arena, &parts, "prune");
    if (builder->exchange.map_digest)
        words_add(arena, &parts, builder->exchange.map_digest);
    if (request->sample || request->mode != MODE_PLAIN)
        describe_helpers(builder, &parts);
    for (const char *const *name = LIST("CC", "CXX", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS");
         *name; name++)
        words_add(arena, &parts, getenv(*name) ? getenv(*name) : "");
    describe_settings(arena, request->command.argv, &parts);
    return arena_format(arena, "%s%s", adds_counters(request) ? COUNTING_RECIPE : "",
                        digest_bytes(bytes_of_text(words_join(arena, &parts, "\n"))).hex);
}

/* `make` and `sh -c make` are one command, and stay so when the project moves. */
static const char *describe_command(Builder *builder)
{
    Arena *arena = &builder->build->arena;
    const char *const *argv = builder->request->command.argv;
    const char *folder = path_join(arena, builder->build->directory, "");

    return arena_format(arena, "%s\n%s", path_shorten(builder->store->home, folder),
                        runs_in_shell(argv) ? argv[2] : shell_join(arena, argv));
}

static bool check_profile(const Profile *profile, bool sample, Error *error)
{
    if (sample && profile->kind == PROFILE_GCC)
        return FAIL(error, "this profile is GCC's, and --sample needs Clang; leave out --use for "
                           "the first round, or leave out --sample");
    if (profile->kind == PROFILE_LLVM_FRONT_END)
        return FAIL(error,
                    "this is a front-end profile (-fprofile-instr-generate), which Hone "
                    "cannot apply; collect one with `hone build --instrument` and `hone run`");
    if (profile->traits & TRAIT_BYTE_COVERAGE)
        return FAIL(error, "this profile has coverage bytes, not counts; "
                           "collect one with `hone build --instrument` and `hone run`");
    return profile_weight(profile) ||
           FAIL(error,
                "0%% of the profile can apply: it holds no counts; train again with `hone run`");
}

static bool take_profile(Builder *builder, Profile *profile, Error *error)
{
    Build *build = builder->build;
    const Bundle *given = builder->request->maps;
    Digest digest;

    builder->maps = given ? given : &builder->stored_maps;
    if (!check_profile(profile, builder->request->sample, error) ||
        !profile_encode(&build->arena, profile, &(ProfileTarget){0}, &builder->profile_files,
                        error) ||
        !stamp_digest_profile(profile, &digest, error) ||
        (!given && !store_gather_maps(builder->store, profile, &builder->stored_maps, error)) ||
        !carrying_digest(&build->arena, builder->maps, &builder->shapes,
                         &builder->exchange.map_digest, error))
        return false;
    build->has_map = builder->exchange.map_digest;
    builder->exchange.profile_digest = build->profile_digest =
        arena_text(&build->arena, digest.hex);
    return true;
}

static bool take_versions(Builder *builder, Error *error)
{
    const VersionPlan *plan = builder->request->versions;
    Arena *arena = &builder->build->arena;
    Digest digest;

    if (!plan || !plan->workloads.count)
        return true;
    if (!stamp_digest_profile(&plan->records, &digest, error))
        return false;
    builder->versions_digest = arena_text(arena, digest.hex);
    builder->exchange.workloads = words_join(arena, &plan->workloads, "\n");
    return true;
}

static bool take_prediction(Builder *builder, const Profile *profile, Error *error)
{
    const PredictionRequest *request = &builder->request->prediction;
    Prediction *prediction = &builder->prediction;
    Arena *arena = &builder->build->arena;
    Digest digest;

    if (!bundle_add_maps(builder->maps, &builder->map, error) ||
        !prediction_plan(profile, &builder->map, request, prediction, error) ||
        !stamp_digest_profile(&prediction->messages, &digest, error))
        return false;
    if (!prediction->calls.sites.count && !prediction->messages.functions.count)
        return true;
    builder->prediction_digest =
        arena_format(arena, "%d %g %s", (int)request->mode, request->budget, digest.hex);
    builder->exchange.prediction = call_outcomes_request(arena, prediction);
    return true;
}

/* The store keeps the profile as it came. */
static bool hand_out_profile(Builder *builder, Profile *profile, Error *error)
{
    const Exchange *exchange = &builder->exchange;
    const VersionPlan *versions = builder->request->versions;
    bool gcc = profile->kind == PROFILE_GCC, edited = gcc && builder->prediction.withheld.count;
    ProfileFiles files = edited ? (ProfileFiles){0} : builder->profile_files;

    prediction_toggle(&builder->prediction);

    bool ok =
        (!edited ||
         profile_encode(&builder->build->arena, profile, &(ProfileTarget){0}, &files, error)) &&
        (!exchange->map_digest ||
         carrying_prepare(exchange, builder->maps, gcc ? &files : NULL, builder->shapes, error)) &&
        (gcc ? gcc_prepare_profile(exchange, profile, &files, builder->maps, error)
             : clang_prepare_profile(exchange, profile,
                                     (const Profile *[]){&builder->prediction.messages,
                                                         versions ? &versions->records : NULL,
                                                         NULL},
                                     error));
    prediction_toggle(&builder->prediction);
    return ok;
}

static bool prepare(Builder *builder, Error *error)
{
    const BuildRequest *request = builder->request;
    Arena *arena = &builder->build->arena;
    Profile *profile = request->mode == MODE_USE ? request->profile : NULL;
    /* The plugin needs Clang to apply some profile, so the first round gets one without counts. */
    const Profile blank = {.kind = request->sample ? PROFILE_LLVM_IR : PROFILE_EMPTY};
    Exchange *exchange = &builder->exchange;

    *exchange = (Exchange){.mode = request->mode,
                           .sample = request->sample,
                           .coverage = request->coverage,
                           .prune = request->prune,
                           .lto = request->recipe.lto,
                           .rust = rust_is_chosen(request->command.argv),
                           .bolt = request->bolt_counts || request->recipe.layouts.count
                                       ? request->bolt.program
                                       : NULL,
                           .bolt_counts = request->bolt_counts,
                           .bolt_watches = request->bolt_watches,
                           .profile_kind = profile ? profile->kind : blank.kind};
    if ((profile &&
         !(take_profile(builder, profile, error) && take_prediction(builder, profile, error))) ||
        !take_versions(builder, error) || !path_current(arena, &exchange->directory, error) ||
        !store_subfolder(builder->store, "compilers", &exchange->compiler_cache, error) ||
        !exchange_create(arena, exchange, &builder->environment, error) ||
        !store_lock_builds(builder->store, request->progress, error) ||
        (request->recipe.layouts.count && !bolt_prepare_layouts(exchange, &request->recipe, error)))
        return false;

    builder->build->directory = exchange->directory;
    builder->build->is_rust = exchange->rust;
    builder->tally = (Tally){.build = builder->build,
                             .store = builder->store,
                             .map = &builder->map,
                             .profile = profile,
                             .prediction = &builder->prediction,
                             .recipe = describe_recipe(builder),
                             .command = describe_command(builder),
                             .records = json_array()};
    /* Unset, a plain build goes with the user's own. */
    builder->build->cargo_setting =
        request->mode == MODE_PLAIN && !request->recipe.lto
            ? RECIPE_VARIABLE
            : arena_format(arena, RECIPE_VARIABLE "=%s", builder->tally.recipe);
    words_add(arena, &builder->environment, builder->build->cargo_setting);
    if (!store_get_outputs(builder->store, arena, &builder->tally.known, error))
        return false;
    if (!profile)
        return !request->sample || clang_prepare_profile(exchange, &blank, NULL, error);
    return hand_out_profile(builder, profile, error);
}

/* Runs the command and reads what its wrappers wrote, even if it was interrupted. */
static bool run_command(Builder *builder, bool again, Error *error)
{
    Arena *arena = &builder->build->arena;
    Child child = builder->request->command;
    Words argv = {0};

    /* Through a shell, so that a bare compiler line is intercepted like any other. */
    words_add_all(arena, &argv, LIST("/bin/sh", "-c", "exec \"$@\"", "hone"));
    words_add_all(arena, &argv, child.argv);
    child.argv = argv.items;
    child.environment = builder->environment.items;
    child.append |= again;
    if (!arena_check(arena, error) ||
        (!child_run(&child, &builder->build->ended, error) && error->code != ERROR_INTERRUPTED))
        return false;
    json_array_clear(builder->tally.records);
    return exchange_gather(exchange_path(arena, &builder->exchange, "jobs"), "record.json",
                           builder->tally.records, error);
}

/* Some build systems, and rules without prerequisites, take no notice of a file's time. */
static bool set_aside_ignored(Builder *builder, BackdatedFiles *backdated)
{
    const json_t *records = builder->tally.records;

    if (builder->build->ended.status || interrupts_seen())
        return false;
    for (size_t i = 0; i < json_array_size(records); i++)
        if (json_get_flag(json_array_get(records, i), "links"))
            return false;

    size_t moved = stale_set_aside(&builder->build->arena, backdated, json_array_size(records) > 0);
    if (moved)
        progress_tell(builder->request->progress, PROGRESS_NOTE,
                      "the build kept %zu file%s compiled another way; building again without %s",
                      moved, plural(moved), moved == 1 ? "it" : "them");
    return moved;
}

static bool run_with_stale_files_backdated(Builder *builder, Error *error)
{
    Tally *tally = &builder->tally;
    Arena *arena = &builder->build->arena;
    BackdatedFiles backdated = {0};
    bool ok =
        stale_backdate(arena, &tally->known, builder->request->from_scratch ? NULL : tally->recipe,
                       tally->command, &backdated, error);

    tally->started_ns = clock_file_mark();
    ok = ok && run_command(builder, false, error) &&
         (!set_aside_ignored(builder, &backdated) || run_command(builder, true, error));

    Words remade = {0};
    for (size_t i = 0; i < json_array_size(tally->records); i++)
        words_add_all(arena, &remade,
                      json_get_words(arena, json_array_get(tally->records, i), "outputs").items);
    stale_restore(&backdated, &remade, !ok || builder->build->ended.status);
    return ok;
}

static bool save_notes(Builder *builder, const json_t *sighting, Error *error)
{
    Arena arena = {0};
    UnitPaths paths = unit_paths_from_json(&arena, json_object_get(sighting, "paths"));
    Bytes notes;
    bool ok = !paths.source ||
              (file_read(&arena, json_get_text(&arena, sighting, "notes"), &notes, error) &&
               store_put_notes(builder->store, builder->build->id,
                               arena_format(&arena, "%s" GCDA_SUFFIX,
                                            path_absolute(&arena, paths.directory, paths.stem)),
                               &paths, notes, error));

    arena_free(&arena);
    return ok;
}

static bool save_outputs(Store *store, Build *build, Error *error)
{
    for (size_t i = 0; i < build->outputs.count; i++) {
        Output *output = &build->outputs.items[i];

        if (!output->build)
            output->build = build->id;
        if (output_refresh(output) && !store_put_output(store, output, error))
            return false;
    }
    return true;
}

static bool save(Builder *builder, Error *error)
{
    Build *build = builder->build;
    const Tally *tally = &builder->tally;
    StoredBuild stored = {.directory = build->directory,
                          .command = shell_join(&build->arena, builder->request->command.argv),
                          .mode = build_mode_name(builder->request->mode, builder->request->sample,
                                                  builder->request->coverage),
                          .flags = words_join(&build->arena, &build->flags, " "),
                          .status = build->ended.status,
                          .provenance = build->provenance,
                          .profile_digest = build->profile_digest,
                          .profile_name = builder->request->profile_name};

    if ((tally->profile &&
         !store_put_profile(builder->store, &builder->profile_files, &stored.profile, error)) ||
        !store_add_build(builder->store, &stored, error))
        return false;
    build->id = stored.id;
    for (size_t i = 0; i < tally->known.count; i++)
        if (!file_exists(tally->known.items[i].path) &&
            !store_forget_output(builder->store, tally->known.items[i].path, error))
            return false;
    for (size_t i = 0; i < json_array_size(tally->records); i++) {
        const json_t *sightings = json_object_get(json_array_get(tally->records, i), "sightings");

        for (size_t j = 0; j < json_array_size(sightings); j++)
            if (!save_notes(builder, json_array_get(sightings, j), error))
                return false;
    }
    return save_outputs(builder->store, build, error) &&
           ((builder->request->mode == MODE_PLAIN && !builder->request->sample) ||
            linked_read(builder->store, builder->request, tally->records, build, error));
}

static const char *read_message(Builder *builder, const char *name)
{
    Arena *arena = &builder->build->arena;
    Bytes text;
    Error absent;

    return file_read(arena, exchange_path(arena, &builder->exchange, name), &text, &absent)
               ? (const char *)text.data
               : NULL;
}

/* The user's own next build must not go on from half of one that counts. The next one under Hone
 * gives the files their time back. */
static void abandon(Build *build)
{
    BackdatedFiles for_good = {0};
    Error ignored;

    for (size_t i = 0; i < build->outputs.count; i++)
        output_refresh(&build->outputs.items[i]);
    stale_backdate(&build->arena, &build->outputs, NULL, NULL, &for_good, &ignored);
}

/* Each link that could not use LTO has taken the objects' machine code. */
static void check_lto(Builder *builder)
{
    const json_t *records = builder->tally.records;
    bool linked = false, used = false;

    for (size_t i = 0; i < json_array_size(records); i++) {
        const json_t *record = json_array_get(records, i);

        linked |= json_get_flag(record, "links");
        used |= json_get_flag(record, "links") && json_get_flag(record, "lto");
    }
    if (!builder->request->recipe.lto || !linked || used)
        return;
    builder->build->provenance.lto = false;
    progress_tell(builder->request->progress, PROGRESS_WARNING,
                  "no link could use LTO: each has -fno-lto, is run by another compiler than its "
                  "objects', or has a linker without that compiler's plugin; see `hone doctor`");
}

bool build_run(Store *store, const BuildRequest *request, Build *build, Error *error)
{
    Builder builder = {.store = store, .request = request, .build = build};

    build->ended.status = 1;

    bool ok = prepare(&builder, error) && run_with_stale_files_backdated(&builder, error) &&
              tally_build(&builder.tally, error);
    if (ok)
        check_lto(&builder);
    ok = ok && store_begin(store, error) && store_end(store, save(&builder, error), error);
    if (adds_counters(request) && (!ok || build->ended.status))
        abandon(build);
    if (ok) {
        build->probed = file_exists(exchange_path(&build->arena, &builder.exchange, "probed"));
        build->has_other_language =
            file_exists(exchange_path(&build->arena, &builder.exchange, OTHER_LANGUAGE_NAME));
        build->refusal = read_message(&builder, REFUSAL_NAME);
        build->left_alone = read_message(&builder, LEFT_ALONE_NAME);
        if (build->left_alone && build->files)
            progress_tell(request->progress, PROGRESS_NOTE, "some compiles were left alone: %s",
                          build->left_alone);
        build->unsampled = read_message(&builder, UNSAMPLED_NAME);
        build->unpruned = read_message(&builder, UNPRUNED_NAME);
        build->uncarried = read_message(&builder, UNCARRIED_NAME);
    }
    json_decref(builder.tally.records);
    prediction_free(&builder.prediction);
    program_map_free(&builder.map);
    bundle_free(&builder.stored_maps);
    folder_remove(builder.exchange.folder);
    return ok && (!request->command.unattended || interrupts_check(error));
}

bool build_reinstate(Store *store, Build *build, Error *error)
{
    return store_begin(store, error) && store_end(store, save_outputs(store, build, error), error);
}

void build_free(Build *build)
{
    arena_free(&build->arena);
    *build = (Build){0};
}
