/* A server on a Unix socket in the current folder. It answers each client with a figure that
 * depends on how it was built, and has no handler for SIGTERM.
 *
 * server PLAIN_FIGURE OPTIMIZED_FIGURE [QUIRK]
 * server ask */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

/* The test's compiler script defines this as 1 when it is handed a profile. */
#ifndef OPTIMIZED
#define OPTIMIZED 0
#endif

static const struct sockaddr_un address = {AF_UNIX, "socket"};

static int ask(int line)
{
    char answer[100] = "";

    if (connect(line, (const struct sockaddr *)&address, sizeof address) != 0 ||
        read(line, answer, sizeof answer - 1) <= 0)
        return 1;
    return fputs(answer, stdout) < 0;
}

static int has_quirk(char **argv, const char *quirk)
{
    return OPTIMIZED && argv[3] && strcmp(argv[3], quirk) == 0;
}

int main(int argc, char **argv)
{
    int line = socket(AF_UNIX, SOCK_STREAM, 0);

    if (line < 0)
        return 1;
    if (argc < 3)
        return ask(line);
    unlink(address.sun_path);
    if (bind(line, (const struct sockaddr *)&address, sizeof address) != 0 || listen(line, 8) != 0)
        return 1;
    for (int served = 0;; served++) {
        int client = accept(line, NULL, NULL);

        if (served && has_quirk(argv, "crash"))
            raise(SIGSEGV);
        dprintf(STDOUT_FILENO, "client %d of %d got %d\n", served, getpid(),
                has_quirk(argv, "log"));
        dprintf(client, "Answer: %d\nFigure: %s\n", has_quirk(argv, "wrong"), argv[1 + OPTIMIZED]);
        close(client);
    }
}
