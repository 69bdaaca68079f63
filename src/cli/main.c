#include "cli/cli.h"

#include "base/child.h"

#include <stdio.h>

static const Command *const commands[] = {
    &optimize_command, &build_command,     &run_command,   &add_command,   &merge_command,
    &export_command,   &rectify_command,   &show_command,  &diff_command,  &calls_command,
    &list_command,     &workloads_command, &prune_command, &pause_command, &bench_command,
    &study_command,    &report_command,    &doctor_command};

static void print_overview(FILE *stream)
{
    fputs("Hone makes C and C++ programs faster from how they really run.\n\n"
          "Usage: hone COMMAND [OPTION...]\n\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\nStart with:  hone optimize --build 'make -j2' --run './app input'\n"
          "`hone COMMAND --help` gives a command's options. Each takes --json.\n",
          stream);
}

static const Command *find_command(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (text_equal(commands[i]->name, name))
            return commands[i];
    return NULL;
}

static bool is_help(const char *word)
{
    return text_equal(word, "--help") || text_equal(word, "-h");
}

static bool is_json(const char *word)
{
    return text_equal(word, "--json");
}

/* Looks through the options, stopping where a child's command may begin. */
static bool has_json_option(const char *const *argv)
{
    for (const char *previous = "-"; *argv && !text_equal(*argv, "--"); previous = *argv++) {
        if (is_json(*argv))
            return true;
        if (**argv != '-' && *previous != '-')
            break;
    }
    return false;
}

static int run(const char *const *argv, bool json)
{
    const Command *command = find_command(*argv);
    Cli cli = {.json = json, .progress = console_progress()};

    cli.store.progress = &cli.progress;
    if (!command || !command->ends_at_interrupt)
        interrupts_catch();

    bool ok = command ? command->run(&cli, argv + 1)
                      : FAIL_USAGE(&cli.error, "unknown command %s", *argv);
    /* Wrong usage may have stopped the parser before it came to --json. */
    cli.json |= !ok && cli.error.code == ERROR_USAGE && has_json_option(argv);
    if (command && cli.wants_help)
        fputs(command->help, stdout);

    int status = cli.wants_help ? EXIT_DONE : console_finish(&cli, command, ok);
    json_decref(cli.document);
    buffer_free(&cli.text);
    store_close(&cli.store);
    arena_free(&cli.arena);
    return status;
}

int main(int argc, char **argv)
{
    const char *const *words = (const char *const *)argv + (argc > 0);
    bool json = is_json(*words);

    words += json;
    if (!*words) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    if (text_equal(*words, "--version")) {
        printf("hone %s\n", hone_version());
        return EXIT_DONE;
    }

    bool general_help = is_help(*words) || text_equal(*words, "help");
    const Command *command = find_command(general_help ? words[1] : words[0]);
    if (command && general_help)
        fputs(command->help, stdout);
    else if (general_help)
        print_overview(stdout);
    else
        return run(words, json);
    return EXIT_DONE;
}
