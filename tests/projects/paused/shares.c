/* Programs whose shares of wall-clock time are known. */
#include "work.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>

APART static void small_part(double seconds)
{
    spin(seconds);
    STAY(1);
}

APART static void large_part(double seconds)
{
    spin(seconds);
    STAY(2);
}

APART static void dozing_part(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
    STAY(3);
}

/* In step with the clock, at the default interval between samples. */
static void periodic(double seconds)
{
    double start = now();

    say_ready();
    for (int round = 0; round * 0.04 < seconds; round++) {
        small_part(start + round * 0.04 + 0.012 - now());
        large_part(start + round * 0.04 + 0.04 - now());
    }
}

static void phases(double seconds)
{
    small_part(0.3 * seconds);
    large_part(0.7 * seconds);
}

static void dozing(double seconds)
{
    double start = now(), dozed = 0;

    say_ready();
    while (now() < start + seconds) {
        small_part(0.003);

        double before = now();
        dozing_part(0.003);
        dozed += now() - before;
    }
    fprintf(stderr, "share %f\n", dozed / (now() - start));
}

static void forking(double seconds)
{
    small_part(seconds / 2);
    if (fork() == 0) {
        large_part(seconds / 2);
        _exit(0);
    }
    wait(NULL);
}

static void piped(double seconds)
{
    int ends[2];
    char byte;

    if (pipe(ends) != 0)
        exit(1);
    if (fork() == 0) {
        dozing_part(seconds / 2);
        _exit(0);
    }
    close(ends[1]);
    if (read(ends[0], &byte, 1) != 0)
        exit(1);
    small_part(seconds / 2);
}

APART static void read_whole(const char *path, size_t size)
{
    char *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (read(open(path, O_RDONLY), room, size) != (ssize_t)size)
        exit(1);
}

/* Half of the time is one read that never sleeps. */
static void read_then_spin(const char *path)
{
    double start = now();

    read_whole(path, (size_t)200 << 20);
    small_part(now() - start);
    fprintf(stderr, "done\n");
    _exit(0);
}

static void file_read(double unused)
{
    (void)unused;
    read_then_spin("large");
}

static void device_read(double unused)
{
    (void)unused;
    read_then_spin("/dev/urandom");
}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER,
                       pool_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more_jobs = PTHREAD_COND_INITIALIZER;

static void *await_job(void *unused)
{
    pthread_setname_np(pthread_self(), "pool");
    pthread_mutex_lock(&pool_lock);
    while (pthread_cond_wait(&more_jobs, &pool_lock) == 0)
        continue;
    return unused;
}

static void *want_table(void *unused)
{
    pthread_setname_np(pthread_self(), "locked-out");
    pthread_mutex_lock(&table_lock);
    return unused;
}

static void *keep_busy(void *seconds)
{
    pthread_setname_np(pthread_self(), "busy");
    large_part(*(double *)seconds);
    return NULL;
}

static void crowd(double seconds)
{
    pthread_t thread;

    pthread_mutex_lock(&table_lock);
    for (int i = 0; i < 197; i++)
        pthread_create(&thread, NULL, await_job, NULL);
    pthread_create(&thread, NULL, want_table, NULL);
    pthread_create(&thread, NULL, keep_busy, &seconds);
    usleep(300000);
    say_ready();
    pthread_join(thread, NULL);
}

/* The first thread ends before the others. */
static void headless(double seconds)
{
    static double kept;
    pthread_t thread;

    kept = seconds;
    pthread_create(&thread, NULL, keep_busy, &kept);
    pthread_create(&thread, NULL, keep_busy, &kept);
    say_ready();
    pthread_exit(NULL);
}

int main(int argc, char **argv)
{
    static const Mode modes[] = {{"periodic", periodic},  {"phases", phases},
                                 {"dozing", dozing},      {"forking", forking},
                                 {"piped", piped},        {"file", file_read},
                                 {"device", device_read}, {"crowd", crowd},
                                 {"headless", headless},  {0}};

    return run_mode(modes, argc, argv);
}
