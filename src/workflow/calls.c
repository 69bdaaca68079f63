#include "workflow/calls.h"

#include "format/sources.h"
#include "workflow/versions.h"

static bool explain_no_calls(const char *path, const Calls *calls, Error *error)
{
    if (calls->idle_sites)
        return FAIL(error,
                    "%s has no call targets, though its program has %zu indirect call%s; to "
                    "collect them, train on a workload that makes such calls, "
                    "with `hone build --instrument` and `hone run`",
                    path, calls->idle_sites, plural(calls->idle_sites));
    return FAIL(error,
                "%s has no indirect calls. If the program makes any, collect them with `hone build "
                "--instrument` and `hone run`, or with --sample; "
                "coverage profiles and -mllvm -disable-vp leave them out",
                path);
}

bool calls_load(Store *store, const char *path, const Progress *progress, LoadedCalls *loaded,
                Error *error)
{
    Bundle maps = {0};
    bool ok = profile_load(path, progress, &loaded->profile, error) &&
              maps_of_profile(store, path, &loaded->profile, &maps, error) &&
              bundle_add_maps(&maps, &loaded->map, error) &&
              calls_read(&loaded->profile, &loaded->map, &loaded->calls, error) &&
              (loaded->calls.sites.count || explain_no_calls(path, &loaded->calls, error));

    bundle_free(&maps);
    return ok;
}

void calls_unload(LoadedCalls *loaded)
{
    arena_free(&loaded->calls.arena);
    program_map_free(&loaded->map);
    profile_free(&loaded->profile);
}
