/* The state that the images of a process share, as they come, go and fork. */
#include "runtime.h"

#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>

enum { UNLOCKED, LOCKED, CONTENDED };
enum { MOST_WAITS = 100 };

void process_lock(Process *process)
{
    int expected = UNLOCKED;

    if (!atomic_compare_exchange_strong(&process->lock, &expected, LOCKED))
        while (atomic_exchange(&process->lock, CONTENDED) != UNLOCKED)
            system_wait(&process->lock, CONTENDED, SECOND);
}

void process_unlock(Process *process)
{
    if (atomic_exchange(&process->lock, UNLOCKED) == CONTENDED)
        system_wake(&process->lock);
}

Process *process_enter(Signals *signals)
{
    this_image.visitors++;

    Process *process = this_image.process;
    if (!process || process->stopped || SYSTEM(getpid) != process->pid) {
        this_image.visitors--;
        return NULL;
    }
    *signals = system_block_signals();
    process_lock(process);
    if (!process->stopped)
        return process;
    process_exit(process, *signals);
    return NULL;
}

void process_exit(Process *process, Signals signals)
{
    process_unlock(process);
    this_image.visitors--;
    system_restore_signals(signals);
}

void process_flag(Process *process, SpoolFlag flag)
{
    process->flags |= flag;
    schedule_account(process);
}

void process_stop(Process *process, bool seal)
{
    schedule_end_burst(process);
    schedule_account(process);
    for (Image *image = process->images; image; image = image->next)
        spool_end(process, image, seal);
    process->stopped = true;
}

static void take_identity(Process *process)
{
    process->pid = SYSTEM(getpid);
    process->id = system_random();
    process->period = 0;
    process->flags = process->settings.some_ignored ? SPOOL_BAD_SETTING : 0;
    schedule_start(process);
}

/* Every image has this handler, and the first image's does the work. Another thread may have held
 * the lock, so it trusts only the list of images and the settings. */
static void start_child(void)
{
    Process *process = this_image.process;

    if (!process || process->stopped || process->images != &this_image)
        return;

    Signals signals = system_block_signals();
    process->lock = LOCKED;
    process->timer = (Timer){0};
    for (Image *image = process->images; image; image = image->next) {
        if (image->set_burst)
            image->set_burst(false);
        image->searches = 0;
        image->visitors = image == &this_image;
        spool_end(process, image, false);
    }
    take_identity(process);
    for (Image *image = process->images; image; image = image->next)
        schedule_admit(process, image);
    timer_start(process);
    process_exit(process, signals);
}

static Process *create_process(void)
{
    Process *process = system_map(NULL, sizeof *process, -1, 0);

    if (process && !settings_read(&process->settings)) {
        SYSTEM(munmap, process, sizeof *process);
        return NULL;
    }
    if (process)
        take_identity(process);
    return process;
}

static bool join(void)
{
    Process *process = image_look_around();
    Signals signals;

    /* A library that is loaded after the host cleared its environment still joins the others. */
    if (!process && settings_ask_for_profile())
        process = create_process();
    if (!process || pthread_atfork(NULL, NULL, start_child) != 0)
        return false;
    this_image.process = process;
    if (!process_enter(&signals)) {
        this_image.process = NULL;
        return false;
    }
    values_start();
    this_image.timer_main = timer_main;
    this_image.serial = process->images_joined++;

    Image *_Atomic *end = &process->images;
    while (*end)
        end = &(*end)->next;
    *end = &this_image;
    schedule_admit(process, &this_image);
    timer_start(process);
    process_exit(process, signals);
    return true;
}

bool image_is_wanted(void)
{
    int saved = errno;
    bool wanted = settings_ask_for_profile() || image_look_around();

    errno = saved;
    return wanted;
}

bool image_join(void)
{
    int saved = errno;
    bool joined = join();

    errno = saved;
    return joined;
}

static bool wait_for_zero(_Atomic int *threads)
{
    for (int waits = 0; *threads && waits < MOST_WAITS; waits++)
        system_wait(threads, *threads, MILLISECOND);
    return !*threads;
}

static void unlink_this_image(Process *process)
{
    Image *_Atomic *place = &process->images;

    while (*place != &this_image)
        place = &(*place)->next;
    *place = this_image.next;
    this_image.process = NULL;
}

/* At exit, unlike at dlclose, other threads may still be running this image's code. What they
 * might touch is given back only once they have gone. */
static void let_go(Process *process, Signals signals)
{
    bool last = !process->images, quiet = wait_for_zero(&this_image.searches);

    /* A search that began before the image was unlinked may still be reading it. */
    for (Image *image = process->images; image; image = image->next)
        quiet &= wait_for_zero(&image->searches);
    if (quiet && this_image.targets_mapped)
        SYSTEM(munmap, this_image.targets, this_image.targets_mapped);
    if (last)
        process->stopped = true;
    process->pinned |= !quiet || (!last && this_image.visitors > 1);
    process_exit(process, signals);
    if (last && wait_for_zero(&this_image.visitors) && !process->pinned)
        SYSTEM(munmap, process, sizeof *process);
}

void image_leave(void)
{
    Process *process = this_image.process;
    Signals signals;

    if (!process_enter(&signals)) {
        if (process)
            unlink_this_image(process);
        return;
    }
    if (process->timer.owner == &this_image)
        timer_stop(process);
    if (!process->images->next)
        schedule_end_burst(process);
    if (this_image.set_burst)
        this_image.set_burst(false);
    schedule_account(process);
    spool_end(process, &this_image, true);
    unlink_this_image(process);
    timer_start(process);
    let_go(process, signals);
}
