/* The host's requests to the collector. No descriptor stays open. */
#include "host.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* Only a collector that is stopped, or whose disk hangs, takes this long. */
static const int64_t patience = 3 * SECOND;

/* Anyone can listen on the name of a collector that has ended. */
static long connect_to_collector(uint64_t token)
{
    long socket = socket_connect(token), user = socket < 0 ? -1 : socket_peer(socket, NULL);

    if (user == 0 || (user > 0 && user == SYSTEM(geteuid)))
        return socket;
    system_close(socket);
    return -1;
}

static Answer ask(const Image *image, Request *request, const long *files, Reply *reply,
                  long *burst)
{
    long socket = connect_to_collector(image->member.token);

    request->version = RUNTIME_VERSION;
    request->secret = image->member.terms.secret;

    bool ok = socket >= 0 &&
              message_send(socket, request, sizeof *request, files, files ? MOST_SENT : 0) &&
              message_receive(socket, patience, reply, sizeof *reply, burst, burst != NULL);
    system_close(socket);
    return ok ? (Answer)reply->answer : ANSWER_NONE;
}

bool connection_flush(const Image *image)
{
    Reply reply;

    return ask(image, &(Request){.action = ASK_TO_FLUSH}, NULL, &reply, NULL) == ANSWER_DONE;
}

/* The collector takes the names of functions from it. */
static long open_image_file(const Image *image)
{
    const int flags = O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY;
    long file = SYSTEM(openat, AT_FDCWD, *image->path ? image->path : "/proc/self/exe", flags);

    return file >= 0 || *image->path ? file : SYSTEM(openat, AT_FDCWD, getauxval(AT_EXECFN), flags);
}

static long create_counts(const Image *image, Request *request, bool described)
{
    const ImageFacts *facts = &image->facts;
    Buffer room = {0};
    Bytes description = described ? image->describe(&room) : (Bytes){0};
    size_t end = lane_offset(facts, lane_count(facts));

    request->description_size = description.size;
    request->stamp_size = described ? image->stamp.size : 0;

    long file = system_create_memory(end + description.size + request->stamp_size);
    bool ok =
        file >= 0 && !room.failed &&
        system_write_all(file, description.data, description.size, end) &&
        system_write_all(file, image->stamp.data, request->stamp_size, end + description.size);
    /* Instrumented code may have run before the runtime started. */
    if (ok && !image->burst && !image->joined)
        ok = system_write_all(file, image->counters, facts->counters_size,
                              lane_offset(facts, 0) + facts->table_size);
    buffer_free(&room);
    if (!ok)
        system_close(file);
    return ok ? file : -1;
}

static bool share(void *address, size_t size, long counts, size_t offset)
{
    return system_map(address, size, PROT_READ | PROT_WRITE, MAP_SHARED, counts, offset);
}

static bool move_in(const Image *image, const long *files, long burst)
{
    const ImageFacts *facts = &image->facts;
    size_t lane = lane_offset(facts, 0);
    long counts = files[SENT_COUNTS];

    return share(image->lane, facts->table_size, counts, lane) &&
           share(image->counters, facts->counters_size, counts, lane + facts->table_size) &&
           (image->burst ? memory_follow_bursts(image, burst, files[SENT_LABELS])
                         : share(image->anchor, PAGE, counts, 0)) &&
           (!image->member.suspensions || memory_hold_bursts(image, true));
}

/* The collector takes an image for gone when nothing maps its counts, so they are mapped first. */
static Answer offer(Image *image, Request *request, long *files, bool described)
{
    long burst = -1;
    Reply reply;

    files[SENT_COUNTS] = create_counts(image, request, described);

    void *trial = system_map(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, files[SENT_COUNTS], 0);
    Answer answer = trial ? ask(image, request, files, &reply, &burst) : ANSWER_FAILED;
    if (answer == ANSWER_DONE) {
        image->member.terms = reply;
        answer = move_in(image, files, burst) ? ANSWER_DONE : ANSWER_FAILED;
    }
    if (trial)
        SYSTEM(munmap, trial, PAGE);
    system_close(files[SENT_COUNTS]);
    system_close(burst);
    return answer;
}

Answer connection_join(Image *image, Request *request)
{
    long files[MOST_SENT] = {
        [SENT_LABELS] = image->facts.labels_size ? memory_copy_labels(image) : -1,
        [SENT_IMAGE_FILE] = image->burst ? open_image_file(image) : -1,
    };

    request->action = ASK_TO_JOIN;
    request->facts = image->facts;
    request->facts.process = image->member.process;

    Answer answer = offer(image, request, files, false);
    if (answer == ANSWER_DESCRIBE)
        answer = offer(image, request, files, true);
    system_close(files[SENT_LABELS]);
    system_close(files[SENT_IMAGE_FILE]);
    return answer;
}
