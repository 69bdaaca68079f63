#include "cli/cli.h"

static bool run(Cli *cli, const char *const *argv)
{
    Inventory inventory = {0};
    bool ok = options_parse(cli, argv, (const Option[]){{0}}, OPERANDS_NONE, NULL) &&
              inventory_take(&inventory, &cli->error);

    if (ok) {
        text_of_inventory(&cli->text, &inventory);
        cli->document = json_of_inventory(&inventory);
        ok = inventory.ready || FAIL(&cli->error, "no compiler here can build with a profile yet");
    }
    arena_free(&inventory.arena);
    return ok;
}

const Command doctor_command = {
    "doctor",
    "List the compilers, runtimes and linkers found, and what is missing",
    "Usage: hone doctor [--json]\n\n"
    "Tries each compiler in CC, CXX and PATH, and names the packages that would add what is\n"
    "missing. Fails if none can build with a profile.\n",
    .run = run,
};
