#include "toolchain/rust_training.h"

#include "store/builds.h"
#include "toolchain/rust.h"

/* A build that found every file up to date knows no compiler. */
static bool may_be_of_rust(const StoredBuild *build)
{
    const char *compiler = build->provenance.compiler;

    return text_equal(build->mode, "instrument") &&
           (!compiler || !*compiler || text_starts_with(compiler, "rustc"));
}

bool rust_training_setting(Store *store, Arena *arena, const char **setting, Error *error)
{
    Outputs outputs = {0};
    StoredBuild build;
    int64_t newest = 0;

    *setting = NULL;
    if (!store_find_instrumented(store, arena, "", &build, error) ||
        (may_be_of_rust(&build) && !store_get_outputs(store, arena, &outputs, error)))
        return false;
    for (size_t i = 0; i < outputs.count; i++) {
        const Output *output = &outputs.items[i];

        if (output->build <= newest || !output->linked)
            continue;
        if (!store_get_build(store, arena, output->build, &build, error))
            return false;
        if (may_be_of_rust(&build)) {
            newest = output->build;
            *setting = arena_format(arena, RECIPE_VARIABLE "=%s", output->recipe);
        }
    }
    return arena_check(arena, error);
}
