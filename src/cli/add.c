#include "cli/cli.h"

#include <malloc.h>

enum { KEPT_BYTES = 16 << 20 };

static bool run(Cli *cli, const char *const *argv)
{
    AddRequest request = {.progress = &cli->progress};
    const Option options[] = {
        {"--label", .value = &request.label},
        {"--host", .value = &request.host},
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

    /* Each file needs about the same memory, which glibc would hand back and fault in again. */
    mallopt(M_MMAP_THRESHOLD, KEPT_BYTES);
    mallopt(M_TRIM_THRESHOLD, 2 * KEPT_BYTES);

    bool ok = add_profiles(&cli->store, &cli->arena, &paths, &request, &addition, &cli->error);
    losses_tell(&addition.losses, &cli->progress);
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
    "Usage: hone add [--label NAME] [--host NAME] [--json] PATH...\n\n"
    "Stores each profile as a run: files of any format, those below folders, and the runs of\n"
    "other stores. Counts that are there already are not added again, even from an export, and\n"
    "a file that has grown replaces its earlier counts. Bad files are set aside. None is changed.\n"
    "What a spool has lost is reported, and kept for `hone workloads` and `hone export`.\n"
    "A .hone file, or an unstripped program from Clang, also gives the store its program map.\n\n"
    "  --label NAME   Name the workload, in place of any label that the program gave\n"
    "  --host NAME    Name the machine that the files come from\n\n"
    "Example: hone add /var/spool/app && hone merge -o app.profdata\n",
    .run = run,
};
