#include "cli/cli.h"

static bool run(Cli *cli, const char *const *argv)
{
    const char *label = NULL;
    const Option options[] = {
        {"--label", .value = &label},
        {0},
    };
    Words paths = {0};
    Addition addition;

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths))
        return false;
    if (!paths.count)
        return FAIL_USAGE(&cli->error, "name the profiles to add, or their folders");
    if (!store_open(&cli->store, true, &cli->error))
        return false;

    bool ok = add_profiles(&cli->store, &cli->arena, &paths, label, &cli->progress, &addition,
                           &cli->error);
    if (ok)
        text_of_addition(&cli->text, &addition);
    /* After a fault of the store, the counts would include files that were rolled back. */
    if (ok || addition.added + addition.updated == 0)
        cli->document = json_of_addition(&addition);
    return ok;
}

const Command add_command = {
    "add",
    "Add profiles to the store, such as those that a sampled program wrote",
    "Usage: hone add [--label NAME] [--json] PATH...\n\n"
    "Stores each profile as a run: files of any format, and those below folders. A file that\n"
    "is there already is not added again, and one that a program is still counting in replaces\n"
    "its earlier counts. Bad files are named and skipped. No file is changed.\n"
    "A .hone file, or an unstripped program from Clang, also gives the store its program map.\n\n"
    "  --label NAME   Name the workload, in place of any label that the program gave\n\n"
    "Example: hone add /var/spool/app && hone merge -o app.profdata\n",
    .run = run,
};
