#include "cli/cli.h"

#include "report/call_views.h"
#include "workflow/calls.h"

enum { LISTED = 10 };

static bool run(Cli *cli, const char *const *argv)
{
    const char *top = NULL;
    const Option options[] = {{"--top", .value = &top}, {0}};
    Words paths = {0};
    LoadedCalls loaded[2] = {0};
    CallComparison comparison = {0};
    CallView view = {.calls = {&loaded[0].calls, &loaded[1].calls}, .most = LISTED};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &paths) ||
        !options_count(cli, "--top", top, SIZE_MAX, &view.most))
        return false;
    if (paths.count != 1 && paths.count != 2)
        return FAIL_USAGE(&cli->error, "name one profile, or two to compare");
    view.most = view.most ? view.most : SIZE_MAX;
    view.comparison = paths.count == 2 ? &comparison : NULL;

    bool ok = store_open(&cli->store, false, &cli->error);
    for (size_t i = 0; ok && i < paths.count; i++)
        ok = calls_load(&cli->store, paths.items[i], &cli->progress, &loaded[i], &cli->error);
    ok = ok && calls_measure(view.calls[0], &view.shapes, &cli->error) &&
         (!view.comparison || calls_compare(view.calls, &comparison, &cli->error));
    if (ok && cli->json)
        cli->document = json_of_calls(&view);
    else if (ok)
        text_of_calls(&cli->text, &view);
    arena_free(&comparison.arena);
    calls_unload(&loaded[0]);
    calls_unload(&loaded[1]);
    return ok;
}

const Command calls_command = {
    "calls",
    "Show where virtual and indirect calls go, and how stable that is",
    "Usage: hone calls [--top N] [--json] PROFILE [OTHER]\n\n"
    "Shows how many classes or targets each call reaches, the hottest sites and messages, and\n"
    "where the source could help. With OTHER, shows how well the first predicts it.\n"
    "Lines and messages come from the program map, in a .hone file or the store.\n\n"
    "  --top N   How many sites and messages to list: 10 by default, 0 for all\n\n"
    "Example: hone calls training.profdata production.hone\n",
    .run = run,
    .ends_at_interrupt = true,
};
