#include "cli/output.h"

#include "base/file.h"
#include "report/dossier_views.h"
#include "report/html.h"

static bool write_page(Cli *cli, const Dossier *dossier, const char *output)
{
    json_t *data = json_of_dossier(dossier, &cli->error);

    if (!data)
        return false;

    Bytes page = html_of_report(&cli->arena, data);
    if (!arena_check(&cli->arena, &cli->error) || !progress_check(&cli->progress, &cli->error) ||
        !(dossier->request->values ? file_write_private : file_save)(output, page, &cli->error))
        return false;
    text_of_report(&cli->text, dossier, output, page.size);
    cli->document = json_of_report(dossier, output, page.size);
    return true;
}

static bool run(Cli *cli, const char *const *argv)
{
    DossierRequest request = {.progress = &cli->progress};
    const char *output = NULL;
    const Option options[] = {
        {"--output", 'o', .value = &output},
        {"--values", .flag = &request.values},
        {0},
    };
    Dossier dossier = {0};

    if (!options_parse(cli, argv, options, OPERANDS_ANYWHERE, &request.inputs))
        return false;
    if (!output)
        return FAIL_USAGE(&cli->error, "name the page to write, as in -o report.html");
    output = text_equal(output, "-") ? "/dev/stdout" : output;

    bool ok = output_check_page(cli, output, &request.inputs) &&
              store_open(&cli->store, false, &cli->error) &&
              dossier_gather(&cli->store, &request, &dossier, &cli->error) &&
              write_page(cli, &dossier, output);
    dossier_free(&dossier);
    return ok;
}

const Command report_command = {
    "report",
    "Write one HTML page of the store, profiles or pause recordings",
    "Usage: hone report [--values] [--json] [INPUT...] -o FILE.html\n\n"
    "Writes one page that works offline: the verdict, how much of the profile applied, hot\n"
    "functions with their source, workloads, indirect calls, a study, and a flame graph.\n"
    "Without INPUT it reports the store. An INPUT is a profile, a .hone file, a pause\n"
    "recording, a study's output, or the store's folder. Several profiles are compared.\n\n"
    "  -o, --output FILE   The page; - is stdout\n"
    "  --values            Show the arguments in recordings; the page is then yours alone to "
    "read\n\n"
    "Example: hone report training.hone production.hone -o report.html\n",
    .run = run,
};
