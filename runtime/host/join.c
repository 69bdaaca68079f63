/* An image's life: it finds or starts a collector, is forked, and ends. */
#include "host.h"

#include <errno.h>
#include <pthread.h>

/* A few seconds. */
enum { MOST_TURNS_AT_EXIT = 1 << 26 };

/* libc's, from 2.32 on. */
extern char libc_single_threaded __asm__("__libc_single_threaded") __attribute__((weak));

static _Alignas(PAGE) char anchor[PAGE];

static bool find_tree(void)
{
    Asked asked = settings_asked();

    if (asked == ASKED_FOR_NONE)
        return false;

    const Image *other = image_look_around();
    if (other)
        this_image.member = other->member;
    else if (asked == ASKED_NOTHING)
        this_image.member.token = token_inherited();
    return !this_image.member.stopped && (asked == ASKED_FOR_PROFILE || this_image.member.token);
}

bool image_is_wanted(void)
{
    int saved = errno;
    bool wanted = find_tree();

    errno = saved;
    return wanted;
}

/* One image of a process waits at its exit until all is saved: the first to start, which is the
 * last to end. Process 1 has to, since Linux then kills the rest of its container. For others the
 * last few bursts are not worth a wait, but a tree's exact counts are. */
static void choose_wait(Request *request, bool ends_exact_tree)
{
    this_image.waits_at_exit = !this_image.may_be_late && (ends_exact_tree || SYSTEM(getpid) == 1);
    request->waits_at_exit = this_image.waits_at_exit;
}

static bool found_tree(const Settings *settings, Request *request, uint64_t filters)
{
    Membership *member = &this_image.member;

    member->token = token_create(filters);
    member->terms.secret = 0;
    request->facts = this_image.facts;
    request->facts.process = member->process;
    request->settings_digest = settings_digest(settings);
    choose_wait(request, !this_image.burst || settings->rate == SPOOL_FULL_RATE);
    if (!launch_collector(member->token, settings, request) ||
        connection_join(&this_image, request) != ANSWER_DONE)
        return false;
    token_pass_on(member->token);
    return true;
}

static bool connect(bool usable, uint64_t filters)
{
    Membership *member = &this_image.member;
    Settings settings = {0};
    Request request = {0};
    bool has_settings = settings_asked() == ASKED_FOR_PROFILE && settings_read(&settings, &request);

    /* The images of a process stay together, whatever has become of its environment and folder. */
    if (member->terms.secret) {
        request.settings_digest = 0;
        request.has_label = true;
        memcpy(request.label, member->terms.label, sizeof request.label);
    } else {
        member->process = system_random();
        choose_wait(&request, false);
    }

    Answer answer = !usable         ? ANSWER_FAILED
                    : member->token ? connection_join(&this_image, &request)
                                    : ANSWER_NONE;
    if (answer == ANSWER_DONE ||
        (answer == ANSWER_NONE && has_settings && found_tree(&settings, &request, filters)))
        return true;
    /* An instrumented image has its compiler's runtime to count for it. */
    if (has_settings && this_image.burst) {
        long folder = folder_open(settings.folder);

        folder_mark_loss(folder, &this_image.facts, SPOOL_LOSS_START);
        system_close(folder);
    }
    return false;
}

/* These write only what changes, since a write costs a forked process a page fault. */
static void before_fork(void)
{
    if (this_image.member.terms.rate == SPOOL_FULL_RATE && !this_image.lane->forked)
        this_image.lane->forked = true;
}

static void start_child(void)
{
    if (this_image.waits_at_exit)
        this_image.waits_at_exit = false;
    if (this_image.travellers)
        this_image.travellers = 0;
    if (this_image.burst && this_image.member.terms.manual)
        memory_set_burst(&this_image, false);
}

static bool join(bool usable)
{
    Membership *member = &this_image.member;
    uint64_t filters;

    if (!member->token)
        member->token = token_inherited();
    if (sandbox_may_object(member->token, &filters)) {
        const Image *other = image_look_around();

        if (other)
            other->lane->turned_away = true;
        return false;
    }
    this_image.anchor = anchor;

    Signals signals = system_block_signals();
    if (connect(usable, filters)) {
        values_prepare();
        image_meet_peers();
        this_image.joined = true;
        pthread_atfork(before_fork, NULL, start_child);
    }
    system_restore_signals(signals);
    return this_image.joined;
}

bool image_join(bool usable)
{
    int saved = errno;
    bool joined = join(usable);

    errno = saved;
    return joined;
}

void image_leave(void)
{
    Lane *lane = this_image.lane;

    if (!this_image.joined)
        return;
    this_image.joined = false;
    image_leave_peers();
    if (!image_counts_in_bursts(&this_image))
        lane->calm = &libc_single_threaded && libc_single_threaded;
    if (this_image.waits_at_exit && !this_image.member.stopped) {
        lane->ending = true;
        for (int turn = 0; lane->ending && turn < MOST_TURNS_AT_EXIT; turn++)
            system_relax();
    }
}
