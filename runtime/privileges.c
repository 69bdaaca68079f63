/* Keeping the timer thread from holding what the host has dropped, since Linux gives each thread
 * its own privileges.
 *
 * Around the calls that the plugin sees, the thread is ended and made anew. This is for the others,
 * such as a library's: the thread compares itself with the main thread, takes over its ids and
 * capabilities, and ends if a difference remains, such as a seccomp filter. */
#include "runtime.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/prctl.h>

enum { STATUS_BYTES = 4096, MOST_GROUPS = 256, CAPABILITY_COUNT = 64 };
enum { REAL, EFFECTIVE, SAVED, ID_COUNT };
enum { INHERITABLE, PERMITTED, IN_EFFECT, BOUNDING, SET_COUNT };

typedef struct {
    uint64_t users[ID_COUNT], groups[ID_COUNT], others[MOST_GROUPS], capabilities[SET_COUNT];
    size_t other_count;
    uint64_t no_new_privileges, seccomp_mode, filters, threads;
    bool ended;
} Credentials;

static const char *field(const char *status, const char *name)
{
    for (const char *line = status; *line; line++) {
        const char *rest = text_after(line, name);

        if (rest)
            return rest;
        while (line[1] && *line != '\n')
            line++;
    }
    return "";
}

static size_t read_numbers(const char *text, unsigned base, uint64_t *numbers, size_t most)
{
    size_t count = 0;

    for (; count < most && *text && *text != '\n'; count++) {
        text++;
        if (!text_read_number(&text, base, &numbers[count]))
            break;
    }
    return count;
}

static bool read_status(long descriptor, Credentials *found)
{
    static const char sets[SET_COUNT][8] = {"CapInh:", "CapPrm:", "CapEff:", "CapBnd:"};
    char status[STATUS_BYTES];
    long size = SYSTEM(pread64, descriptor, status, sizeof status - 1, 0);

    if (size <= 0)
        return false;
    status[size] = 0;
    found->ended = text_after(field(status, "State:"), "\tZ");
    found->other_count = read_numbers(field(status, "Groups:"), 10, found->others, MOST_GROUPS);
    for (size_t i = 0; i < SET_COUNT; i++)
        read_numbers(field(status, sets[i]), 16, &found->capabilities[i], 1);
    read_numbers(field(status, "NoNewPrivs:"), 10, &found->no_new_privileges, 1);
    read_numbers(field(status, "Threads:"), 10, &found->threads, 1);
    read_numbers(field(status, "Seccomp:"), 10, &found->seccomp_mode, 1);
    read_numbers(field(status, "Seccomp_filters:"), 10, &found->filters, 1);
    return read_numbers(field(status, "Uid:"), 10, found->users, ID_COUNT) == ID_COUNT &&
           read_numbers(field(status, "Gid:"), 10, found->groups, ID_COUNT) == ID_COUNT;
}

/* Without /proc only the capabilities can be seen, which is enough to notice root giving up. */
static void read_capabilities(long thread, Credentials *found)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, (int)thread};
    struct __user_cap_data_struct halves[2] = {0};

    SYSTEM(capget, &header, halves);
    *found = (Credentials){
        .capabilities = {[PERMITTED] = halves[0].permitted | (uint64_t)halves[1].permitted << 32,
                         [IN_EFFECT] = halves[0].effective | (uint64_t)halves[1].effective << 32}};
}

static bool same_numbers(const uint64_t *a, const uint64_t *b, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (a[i] != b[i])
            return false;
    return true;
}

static bool holds_more(const Credentials *own, const Credentials *host)
{
    for (size_t i = 0; i < SET_COUNT; i++)
        if (own->capabilities[i] & ~host->capabilities[i])
            return true;
    return !same_numbers(own->users, host->users, ID_COUNT) ||
           !same_numbers(own->groups, host->groups, ID_COUNT) ||
           own->other_count != host->other_count ||
           !same_numbers(own->others, host->others, own->other_count) ||
           own->no_new_privileges < host->no_new_privileges ||
           (host->seccomp_mode && !own->seccomp_mode) || own->filters < host->filters;
}

static void set_capabilities(uint64_t inheritable, uint64_t permitted, uint64_t in_effect)
{
    struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
    struct __user_cap_data_struct halves[2];

    for (unsigned i = 0; i < 2; i++)
        halves[i] =
            (struct __user_cap_data_struct){.effective = (uint32_t)(in_effect >> 32 * i),
                                            .permitted = (uint32_t)(permitted >> 32 * i),
                                            .inheritable = (uint32_t)(inheritable >> 32 * i)};
    SYSTEM(capset, &header, halves);
}

/* What fails here shows when the thread reads its own status again. */
static void take_over(const Credentials *own, const Credentials *host)
{
    const uint64_t *had = own->capabilities, *wanted = host->capabilities;
    uint32_t others[MOST_GROUPS];
    /* A change of ids resets this for the whole process, where the host may have set it since. */
    long dumpable = SYSTEM(prctl, PR_GET_DUMPABLE);

    for (size_t i = 0; i < host->other_count; i++)
        others[i] = (uint32_t)host->others[i];
    set_capabilities(had[INHERITABLE], had[PERMITTED], had[PERMITTED]);
    for (unsigned bit = 0; bit < CAPABILITY_COUNT; bit++)
        if ((had[BOUNDING] & ~wanted[BOUNDING]) >> bit & 1)
            SYSTEM(prctl, PR_CAPBSET_DROP, bit);
    SYSTEM(prctl, PR_SET_KEEPCAPS, 1);
    SYSTEM(setgroups, host->other_count, others);
    SYSTEM(setresgid, host->groups[REAL], host->groups[EFFECTIVE], host->groups[SAVED]);
    SYSTEM(setresuid, host->users[REAL], host->users[EFFECTIVE], host->users[SAVED]);
    set_capabilities(had[INHERITABLE] & wanted[INHERITABLE], had[PERMITTED] & wanted[PERMITTED],
                     had[PERMITTED] & wanted[IN_EFFECT]);
    if (host->no_new_privileges)
        SYSTEM(prctl, PR_SET_NO_NEW_PRIVS, 1);
    if (SYSTEM(prctl, PR_GET_DUMPABLE) != dumpable)
        SYSTEM(prctl, PR_SET_DUMPABLE, dumpable);
}

static void open_statuses(Watch *watch)
{
    watch->host_status = SYSTEM(openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
    watch->own_status = SYSTEM(openat, AT_FDCWD, "/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
}

/* Kept open, the two files can still be read after the host's chroot. */
void privileges_watch(Watch *watch, bool own_descriptors)
{
    *watch = (Watch){.host_status = -1, .own_status = -1, .keeps_open = own_descriptors};
    if (watch->keeps_open)
        open_statuses(watch);
}

static bool follow(Watch *watch, long pid)
{
    Credentials own = {0}, host = {0};
    bool seen = read_status(watch->host_status, &host) && read_status(watch->own_status, &own);

    if (!seen) {
        read_capabilities(pid, &host);
        read_capabilities(0, &own);
    }
    watch->filtered = !seen || own.seccomp_mode;
    watch->permitted = own.capabilities[PERMITTED];
    watch->in_effect = own.capabilities[IN_EFFECT];
    /* The main thread is counted until the whole process ends. */
    watch->alone = host.ended && host.threads <= 2;
    if (watch->alone || !holds_more(&own, &host))
        return true;
    if (!seen || host.ended)
        return false;
    take_over(&own, &host);
    watch->permitted &= host.capabilities[PERMITTED];
    watch->in_effect &= host.capabilities[IN_EFFECT];
    return read_status(watch->own_status, &own) && !holds_more(&own, &host);
}

bool privileges_were_dropped(const Watch *watch, long pid)
{
    Credentials host;

    if (!watch->permitted)
        return false;
    read_capabilities(pid, &host);
    return watch->permitted & ~host.capabilities[PERMITTED] ||
           watch->in_effect & ~host.capabilities[IN_EFFECT];
}

bool privileges_follow(Watch *watch, long pid)
{
    if (watch->keeps_open)
        return follow(watch, pid);
    open_statuses(watch);

    bool ok = follow(watch, pid);
    SYSTEM(close, watch->host_status);
    SYSTEM(close, watch->own_status);
    return ok;
}
