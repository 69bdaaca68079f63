/* keeper COMMAND...: runs the command, adopts the processes that it orphans, and ends with its
 * status when all have ended. Whoever waits for the keeper thus gets the CPU time of them all. */
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FAILED = 127, SIGNALLED = 128 };

int main(int argc, char **argv)
{
    int result = FAILED, status;
    pid_t command, ended;

    if (argc < 2 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return FAILED;
    command = fork();
    if (command == 0) {
        execvp(argv[1], argv + 1);
        _exit(FAILED);
    }
    while ((ended = wait(&status)) > 0)
        if (ended == command)
            result = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNALLED + WTERMSIG(status);
    return result;
}
