#include "cli/cli.h"

#include "base/characters.h"
#include "base/child.h"
#include "base/clock.h"
#include "report/loss_views.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Away from a terminal, a long step gives a sign of life this often. */
enum { HEARTBEAT_SECONDS = 30 };

static struct {
    bool terminal, color, status_shown;
    double last_line;
} console;

/* Names and labels come from users' files, and must not steer the terminal. */
static void put_text(const char *text, FILE *stream)
{
    Buffer inert = {0};

    buffer_inert_text(&inert, text);
    if (inert.exhausted)
        fputs("(out of memory)", stream);
    else if (inert.size)
        fwrite(inert.data, 1, inert.size, stream);
    buffer_free(&inert);
}

static void clear_status(void)
{
    if (console.status_shown)
        fputs("\r\033[K", stderr);
    console.status_shown = false;
}

static void put_line(const char *color, const char *prefix, const char *text)
{
    clear_status();
    if (console.color)
        fprintf(stderr, "\033[%sm%s\033[0m", color, prefix);
    else
        fputs(prefix, stderr);
    put_text(text, stderr);
    fputc('\n', stderr);
    console.last_line = clock_seconds();
}

static void tell(void *context, ProgressKind kind, const char *text)
{
    (void)context;
    if (kind == PROGRESS_STEP) {
        put_line("1;34", "==> ", text);
    } else if (kind == PROGRESS_NOTE) {
        put_line("1", "note: ", text);
    } else if (kind == PROGRESS_WARNING) {
        put_line("1;33", "warning: ", text);
    } else if (console.terminal) {
        fputs("\r\033[K    ", stderr);
        put_text(text, stderr);
        console.status_shown = true;
    } else if (clock_seconds() - console.last_line >= HEARTBEAT_SECONDS) {
        put_line("0", "    ", text);
    }
    fflush(stderr);
}

static bool stopping(void *context)
{
    (void)context;
    return interrupts_seen();
}

Progress console_progress(void)
{
    const char *no_color = getenv("NO_COLOR");

    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    console.terminal = isatty(STDERR_FILENO) && !text_equal(getenv("TERM"), "dumb");
    console.color = console.terminal && !(no_color && *no_color);
    console.last_line = clock_seconds();
    return (Progress){.tell = tell, .stopping = stopping};
}

void console_warn_if_thin(Cli *cli, const Profile *profile)
{
    if (sampling_is_thin(&profile->sampling))
        progress_tell(&cli->progress, PROGRESS_WARNING, "%s",
                      text_of_thinness(&cli->arena, &profile->sampling));
}

static void put_result(Cli *cli, bool ok)
{
    if (!cli->json) {
        put_text(buffer_into_text(&cli->text, &cli->arena), cli->text_to_stderr ? stderr : stdout);
        return;
    }

    json_t *document = cli->document ? json_incref(cli->document) : json_object();
    if (!ok)
        json_object_set_new(document, "error", json_text(cli->error.message));

    Buffer inert = {0};
    buffer_inert_json(&inert, json_encode(&cli->arena, document), "");
    puts(buffer_into_text(&inert, &cli->arena));
}

int console_finish(Cli *cli, const Command *command, bool ok)
{
    clear_status();
    fflush(stderr);
    put_result(cli, ok);
    if (fflush(stdout) != 0 && ok)
        ok = FAIL_ERRNO(&cli->error, "cannot write the result");
    /* A reader such as `head` has had enough. */
    if (interrupts_seen() == SIGPIPE && cli->error.code != ERROR_INTERRUPTED)
        return 128 + SIGPIPE;
    ok = ok && arena_check(&cli->arena, &cli->error);
    if (ok)
        return cli->child_status;

    put_line("1;31", "hone: ", cli->error.message);
    if (cli->error.code == ERROR_USAGE) {
        fprintf(stderr, "See `hone %s%s--help`.\n", command ? command->name : "",
                command ? " " : "");
        return EXIT_USAGE;
    }
    if (cli->error.code == ERROR_INTERRUPTED)
        return 128 + interrupts_seen();
    return cli->child_status ? cli->child_status : EXIT_FAILED;
}
