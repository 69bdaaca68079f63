/* Answering the hosts. Any user of the machine can reach the socket. */
#include "collector.h"

#include <sys/socket.h>
#include <time.h>

enum { MOST_ANCESTORS = 64 };

/* A host sends as soon as it has connected. */
static const int64_t patience = SECOND, patience_with_strangers = 20 * MILLISECOND;

static bool is_trusted_user(const Collector *collector, long user)
{
    return user == 0 || user == collector->founder_user;
}

/* Anyone can copy the token, but not into a process of a trusted user. So one that has given up
 * that user belongs to the tree if it is the founder, or descends from such a process. */
static bool descends_from_tree(const Collector *collector, long pid)
{
    for (int depth = 0; pid > 0 && depth < MOST_ANCESTORS; depth++) {
        ProcessStatus status = proc_status(pid);

        if ((collector->tree.founder_lives && pid == collector->founder->pid) ||
            (status.has_user && is_trusted_user(collector, (long)status.user) &&
             proc_token(pid) == collector->founder->token))
            return true;
        pid = (long)status.parent;
    }
    return false;
}

static Answer answer(Collector *collector, Request *request, long *files, long pid)
{
    const Request *founding = collector->founder->request;

    if (request->settings_digest && request->settings_digest != founding->settings_digest)
        return ANSWER_NONE;
    spool_open(collector);
    if (request->action == ASK_TO_FLUSH)
        return series_save_all(collector, SAVE_SEALED) ? ANSWER_DONE : ANSWER_FAILED;
    if (!request->has_label)
        memcpy(request->label, founding->label, sizeof request->label);
    request->label[sizeof request->label - 1] = 0;

    Answer given = members_admit(collector, request, files, pid);
    /* An instrumented image has its compiler's runtime to count for it. */
    if (given == ANSWER_FAILED && request->facts.kind == SPOOL_SAMPLED)
        folder_mark_loss(collector->spool.folder, &request->facts, SPOOL_LOSS_START);
    /* Where all is counted, that begins before the host goes on. */
    bursts_step(collector, system_clock(CLOCK_MONOTONIC));
    return given;
}

static void send_reply(const Collector *collector, long socket, Answer given, const char *label)
{
    Reply reply = {.answer = given};

    if (given == ANSWER_DONE) {
        reply = (Reply){given,
                        collector->secret,
                        collector->settings->rate,
                        collector->settings->burst_ns,
                        collector->settings->manual,
                        ""};
        memcpy(reply.label, label, sizeof reply.label);
    }
    message_send(socket, &reply, sizeof reply, &collector->bursts.page, given == ANSWER_DONE);
}

void requests_serve(Collector *collector)
{
    long socket = SYSTEM(accept4, collector->founder->listener, NULL, NULL, SOCK_NONBLOCK);
    long files[MOST_SENT], pid;
    Request request;

    if (socket < 0)
        return;

    bool trusted =
        is_trusted_user(collector, socket_peer(socket, &pid)) || descends_from_tree(collector, pid);
    if (message_receive(socket, trusted ? patience : patience_with_strangers, &request,
                        sizeof request, files, MOST_SENT) &&
        request.version == RUNTIME_VERSION && (trusted || request.secret == collector->secret))
        send_reply(collector, socket, answer(collector, &request, files, pid), request.label);
    for (size_t i = 0; i < MOST_SENT; i++)
        system_close(files[i]);
    system_close(socket);
}
