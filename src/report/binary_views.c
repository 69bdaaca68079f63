#include "report/binary_views.h"

#include "base/clock.h"
#include "report/figures.h"

#include <inttypes.h>

static const char *known(const char *text)
{
    return text && *text ? text : NULL;
}

/* The store saw the compiles; the stamp knows only the link. */
static Provenance provenance_of(const Binary *binary)
{
    Provenance provenance = binary->stamp.provenance;

    if (known(binary->build.provenance.optimization))
        provenance.optimization = binary->build.provenance.optimization;
    return provenance;
}

static const char *describe_manner(Arena *arena, const Binary *binary)
{
    if (binary->instrumentation.count)
        return arena_format(arena, "instrumented (%s): too slow to ship",
                            words_join(arena, &binary->instrumentation, ", "));
    if (binary->instrumented)
        return "instrumented: too slow to ship";
    if (binary->sampled)
        return binary->optimized ? "sampled, and optimized with a profile" : "sampled";
    return binary->optimized ? "optimized with a profile"
                             : "unknown: it has no instrumentation, and no stamp from Hone";
}

static const char *next_step(const Binary *binary)
{
    if (binary->instrumented)
        return "hone run -- PROGRAM ARGS...";
    if (binary->sampled)
        return "run it with HONE_PROFILE_DIR=FOLDER; then hone add FOLDER";
    return binary->optimized ? "hone bench 'OLD_PROGRAM ARGS' 'NEW_PROGRAM ARGS'"
                             : "hone optimize --build CMD --run CMD";
}

static void add_profile(Buffer *out, const Binary *binary)
{
    const StoredBuild *build = &binary->profile_build;

    buffer_format(out, "Profile:   %s", binary->stamp.profile);
    if (build->id)
        buffer_format(out, "\n           %s%s%zu function%s, %" PRIu64 " counts\n",
                      build->profile_name ? build->profile_name : "",
                      build->profile_name ? ": " : "", binary->profile_functions,
                      plural(binary->profile_functions), binary->profile_counts);
    else
        buffer_text(out, ", which is not in this store\n");
}

void text_of_binary(Buffer *out, const Binary *binary)
{
    Provenance provenance = provenance_of(binary);
    const char *level = known(provenance.optimization);
    const StoredBuild *build = &binary->build;
    Arena arena = {0};

    buffer_format(out, "Binary:    %s\nBuilt:     %s\n", binary->path,
                  describe_manner(&arena, binary));
    if (provenance.compiler)
        buffer_format(out, "Compiler:  %s%s%s%s\n", provenance.compiler, level ? ", " : "",
                      level ? level : "", provenance.lto ? ", LTO" : "");
    if (binary->stamp.profile)
        add_profile(out, binary);
    if (binary->build_id.size)
        buffer_format(out, "Build id:  %s\n", bytes_as_hex(&arena, binary->build_id));
    if (build->id)
        buffer_format(out, "Build:     %" PRId64 " in this store, %s%s%s\n", build->id,
                      local_time_text(&arena, build->time), *build->command ? ": " : "",
                      build->command);
    buffer_format(out, "Next: %s\n", next_step(binary));
    arena_free(&arena);
}

static json_t *json_of_stored_build(const StoredBuild *build)
{
    if (!build->id)
        return json_null();
    return json_pack("{sI sI so so}", "build", (json_int_t)build->id, "time",
                     (json_int_t)build->time, "directory", json_text(build->directory), "command",
                     json_text(build->command));
}

static json_t *json_of_stored_profile(const Binary *binary)
{
    if (!binary->profile_build.id)
        return json_null();
    return json_pack("{so so so}", "name", json_text(binary->profile_build.profile_name),
                     "functions", json_count(binary->profile_functions), "counts",
                     json_count(binary->profile_counts));
}

json_t *json_of_binary(const Binary *binary)
{
    Provenance provenance = provenance_of(binary);
    Arena arena = {0};
    json_t *json = json_pack(
        "{ss ss sb sb sb so so so so so so so so}", "kind", "binary", "built",
        binary_manner(binary), "instrumented", binary->instrumented, "sampled", binary->sampled,
        "optimized", binary->optimized, "instrumentation", json_words(&binary->instrumentation),
        "compiler", json_text(provenance.compiler), "optimization",
        json_text(known(provenance.optimization)), "lto",
        provenance.compiler ? json_boolean(provenance.lto) : json_null(), "build_id",
        json_text(known(bytes_as_hex(&arena, binary->build_id))), "profile_digest",
        json_text(binary->stamp.profile), "stored_build", json_of_stored_build(&binary->build),
        "stored_profile", json_of_stored_profile(binary));

    arena_free(&arena);
    return json;
}
