/* Programs that exit with 1 if being sampled changes anything that they see. */
#include "work.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>

enum { BLOCK = 1 << 20 };

static void require(int condition, const char *what)
{
    if (!condition) {
        perror(what);
        exit(1);
    }
}

/* Brief work between brief waits, so that many stops land just as a wait begins. */
static void waits(double seconds)
{
    int events = epoll_create1(0);
    struct epoll_event event;
    sigset_t none;

    sigemptyset(&none);
    say_ready();
    for (double end = now() + seconds; now() < end;) {
        require(epoll_wait(events, &event, 1, 1) == 0, "epoll_wait");
        for (int i = 0; i < 20; i++) {
            spin(20e-6);
            require(sigtimedwait(&none, NULL, &(struct timespec){0, 20000}) < 0 && errno == EAGAIN,
                    "sigtimedwait");
            require(usleep(1) == 0, "usleep");
        }
    }
}

static void long_wait(double seconds)
{
    struct epoll_event event;
    double start = now();

    say_ready();
    require(epoll_wait(epoll_create1(0), &event, 1, (int)(seconds * 1000)) == 0, "epoll_wait");
    require(now() - start < 1.5 * seconds, "the wait was longer");
}

static char block[BLOCK];

static void drain(int from, int is_socket)
{
    static char got[BLOCK];
    size_t at = 0;

    for (ssize_t size;
         (size = is_socket ? recv(from, got, BLOCK, MSG_WAITALL) : read(from, got, BLOCK - at));) {
        require(is_socket ? size == BLOCK : size > 0, "a short receive");
        require(memcmp(got, block + at, (size_t)size) == 0, "the bytes changed");
        at = (at + (size_t)size) % BLOCK;
    }
    exit(at != 0);
}

static void stream(double seconds, int is_socket, int by_vector)
{
    struct iovec pieces[] = {
        {block, 1000}, {block + 1000, BLOCK / 2}, {block + 1000 + BLOCK / 2, BLOCK / 2 - 1000}};
    int ends[2], status;

    for (size_t i = 0; i < BLOCK; i++)
        block[i] = (char)(i * 2654435761U >> 13);
    require((is_socket ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) == 0, "pipe");
    if (fork() == 0) {
        close(ends[1]);
        drain(ends[0], is_socket);
    }
    close(ends[0]);
    say_ready();
    for (double end = now() + seconds; now() < end;)
        require((by_vector ? writev(ends[1], pieces, 3) : write(ends[1], block, BLOCK)) == BLOCK,
                "a short write");
    close(ends[1]);
    require(wait(&status) > 0 && status == 0, "the reader");
}

static void pipe_writes(double seconds)
{
    stream(seconds, 0, 0);
}

static void vector_writes(double seconds)
{
    stream(seconds, 0, 1);
}

static void socket_writes(double seconds)
{
    stream(seconds, 1, 0);
}

static volatile sig_atomic_t received;

static void count_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    received += info->si_value.sival_int == 7;
}

static void signals(double seconds)
{
    int sent = 0;

    sigaction(SIGRTMIN, &(struct sigaction){.sa_sigaction = count_signal, .sa_flags = SA_SIGINFO},
              NULL);
    say_ready();
    for (double end = now() + seconds; now() < end; sent++)
        require(sigqueue(getpid(), SIGRTMIN, (union sigval){7}) == 0, "sigqueue");
    require(received == sent, "a signal was lost");
}

static void *run_true(void *unused)
{
    execl("/bin/true", "true", NULL);
    return unused;
}

/* A thread other than the first calls exec, and so takes over the first one's id. */
static void churn(double seconds)
{
    pthread_t thread;
    int status;

    say_ready();
    for (double end = now() + seconds; now() < end;) {
        if (fork() == 0) {
            pthread_create(&thread, NULL, run_true, NULL);
            spin(10);
            _exit(1);
        }
        require(waitpid(-1, &status, WUNTRACED) > 0 && status == 0, "the child");
    }
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"waits", waits},          {"long_wait", long_wait},
                                 {"pipe", pipe_writes},     {"vector", vector_writes},
                                 {"socket", socket_writes}, {"signals", signals},
                                 {"churn", churn},          {0}};

    return run_mode(modes, argc, argv);
}
