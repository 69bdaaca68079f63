#include "cli/cli.h"

#include "base/file.h"
#include "format/elf.h"
#include "format/gcc.h"
#include "report/binary_views.h"
#include "report/flow_views.h"
#include "workflow/versions.h"

enum { FUNCTIONS_SHOWN = 10 };

static bool show_notes(Cli *cli, const char *path, const char *function)
{
    ProgramMap map = {0};
    Bytes notes;
    bool ok = file_read(&cli->arena, path, &notes, &cli->error) &&
              (gcno_read(notes, &map, &cli->error) || FAIL_IN(&cli->error, "%s", path));

    if (ok && function && !map_keep_named(&map, function))
        ok = FAIL(&cli->error, "%s has no function like %s", path, function);
    if (ok && cli->json)
        cli->document = json_of_map(&map);
    else if (ok)
        text_of_map(&cli->text, path, &map, function);
    program_map_free(&map);
    return ok;
}

/* The profile answers what matters, so a store that cannot be read only costs the blocks. */
static void show_flows(Cli *cli, const Profile *profile, const Showing *showing)
{
    ProgramMap map = {0};
    Bundle maps = {0};
    bool ok = store_open(&cli->store, false, &cli->error) &&
              maps_of_profile(&cli->store, showing->path, profile, &maps, &cli->error) &&
              bundle_add_maps(&maps, &map, &cli->error);

    bundle_free(&maps);
    if (!ok)
        progress_tell(&cli->progress, PROGRESS_WARNING, "%s", cli->error.message);
    else if (cli->json)
        json_add_flows(cli->document, showing, &map);
    else
        text_of_flows(&cli->text, showing, &map);
    program_map_free(&map);
}

static bool show_profile(Cli *cli, const char *path, const char *function, size_t most)
{
    hone_options options = cli_profile_options(cli);
    hone_profile *profile;
    Showing showing = {.path = path, .in_full = function};

    if (!api_succeeded(hone_profile_read(path, &options, &profile), &cli->error))
        return false;

    bool ok = showing_choose(&cli->arena, profile, function, most, &showing, &cli->error);
    if (ok && function && !showing.matches)
        ok = FAIL(&cli->error, "%s has no function like %s; `hone show --top N` lists them", path,
                  function);
    if (ok && cli->json)
        cli->document = json_of_showing(&showing);
    else if (ok)
        text_of_showing(&cli->text, &showing);
    if (ok && function &&
        (profile->profile.kind == PROFILE_GCC ||
         (profile->profile.kind == PROFILE_LLVM_IR && profile->profile.binary_ids.count)))
        show_flows(cli, &profile->profile, &showing);
    hone_profile_free(profile);
    return ok;
}

static bool show_binary(Cli *cli, const char *path)
{
    Binary binary;

    if (!binary_examine(&cli->arena, path, &binary, &cli->error))
        return false;
    /* The file answers what matters, so a store that cannot be read only costs the details. */
    if (binary.stamp.mode && !(store_open(&cli->store, false, &cli->error) &&
                               binary_look_up(&cli->store, &cli->arena, &binary, &cli->error))) {
        progress_tell(&cli->progress, PROGRESS_WARNING, "%s", cli->error.message);
        binary.build = binary.profile_build = (StoredBuild){0};
    }
    text_of_binary(&cli->text, &binary);
    cli->document = json_of_binary(&binary);
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    const char *top = NULL, *function = NULL;
    const Option options[] = {
        {"--top", .value = &top},
        {"--function", .value = &function},
        {0},
    };
    size_t most = FUNCTIONS_SHOWN;
    Words paths = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_count(cli, "--top", top, SIZE_MAX, &most))
        return false;
    if (paths.count != 1)
        return FAIL_USAGE(&cli->error, "name one profile, one folder of them, or one binary");
    if (elf_is_file(paths.items[0]))
        return top || function
                   ? FAIL_USAGE(&cli->error,
                                "--top and --function are for profiles, and %s is a binary",
                                paths.items[0])
                   : show_binary(cli, paths.items[0]);
    return text_ends_with(paths.items[0], GCNO_SUFFIX)
               ? show_notes(cli, paths.items[0], function)
               : show_profile(cli, paths.items[0], function, most ? most : SIZE_MAX);
}

const Command show_command = {
    "show",
    "Show what is in a profile, or how a binary was built",
    "Usage: hone show [--top N] [--function NAME] [--json] PROFILE\n"
    "       hone show [--json] BINARY\n\n"
    "Shows a profile of any format, or the sum of a folder of them. Of a .gcno it shows the\n"
    "blocks, edges and lines. Of a program or library, stripped or not, it says whether it is\n"
    "instrumented, sampled or optimized, and with which profile.\n\n"
    "  --top N           How many functions to list: 10 by default, 0 for all\n"
    "  --function NAME   Every count of this function; the name may be mangled or not, or a "
    "part\n\n"
    "Example: hone show --function parse app.profdata\n",
    .run = run,
    .ends_at_interrupt = true,
};
