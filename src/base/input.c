#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { START_SIZE = 4096, CHUNK_SIZE = 65536, SMALLEST_MAPPED = 256 * 1024 };

/* This model lets a signal handler read it without allocating. */
static _Thread_local Input *volatile open_mapping __attribute__((tls_model("initial-exec")));
static struct sigaction earlier_action;

/* Lets the parser run on over zeros. */
static void note_fault(int number, siginfo_t *fault, void *context)
{
    Input *input = open_mapping;

    if (input && (uintptr_t)fault->si_addr - (uintptr_t)input->bytes.data < input->bytes.size &&
        mmap((void *)input->bytes.data, input->bytes.size, PROT_READ,
             MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED) {
        input->faulted = true;
        return;
    }
    if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
        sigaction(number, &earlier_action, NULL);
        raise(number);
    } else if (earlier_action.sa_flags & SA_SIGINFO) {
        earlier_action.sa_sigaction(number, fault, context);
    } else {
        earlier_action.sa_handler(number);
    }
}

static void catch_faults(void)
{
    struct sigaction action = {.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO};

    sigaction(SIGBUS, &action, &earlier_action);
}

static bool map(Input *input, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *data = mmap(NULL, size, PROT_READ, MAP_PRIVATE, input->descriptor, 0);

    if (data == MAP_FAILED)
        return false;
    pthread_once(&once, catch_faults);
    input->bytes = (Bytes){data, size};
    input->mapped = true;
    open_mapping = input;
    return true;
}

static bool refuse_size(const Input *input, Error *error)
{
    return FAIL(error, "%s is larger than %" PRIu64 " GiB, the most that Hone reads", input->path,
                INPUT_MOST_BYTES >> 30);
}

/* Reads until the end, or until there are `enough` bytes. */
static bool read_until(Input *input, size_t enough, size_t step, Error *error)
{
    Buffer *copy = &input->copy;

    for (ssize_t got = 1; got && copy->size < enough;) {
        uint8_t *room = buffer_extend(copy, step);

        if (!room)
            return FAIL_MEMORY(error);
        got = TEMP_FAILURE_RETRY(read(input->descriptor, room, step));
        if (got < 0)
            return FAIL_ERRNO(error, "cannot read %s", input->path);
        copy->size -= step - (size_t)got;
        step = CHUNK_SIZE;
    }
    input->bytes = (Bytes){copy->data, copy->size};
    return true;
}

static bool load(Input *input, Error *error)
{
    struct stat status;

    if (fstat(input->descriptor, &status) != 0)
        return FAIL_ERRNO(error, "cannot read %s", input->path);

    size_t size = S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    if (size > INPUT_MOST_BYTES)
        return refuse_size(input, error);
    if (input->may_map && size >= SMALLEST_MAPPED && map(input, size))
        return true;
    input->copy.size = 0;
    if (input->check_start &&
        !(read_until(input, START_SIZE, START_SIZE, error) &&
          (input->check_start(input->bytes, error) || FAIL_IN(error, "%s", input->path))))
        return false;
    return read_until(input, INPUT_MOST_BYTES + 1, size + 1, error) &&
           (input->bytes.size <= INPUT_MOST_BYTES || refuse_size(input, error));
}

bool input_open(Input *input, const char *path, Error *error)
{
    input->path = path ? path : "stdin";
    input->mapped = false;
    input->faulted = false;
    input->descriptor =
        path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input->descriptor < 0)
        return FAIL_ERRNO(error, "cannot read %s", input->path);
    if (load(input, error))
        return true;
    close(input->descriptor);
    return false;
}

bool input_close(Input *input, Error *error)
{
    struct stat status;
    bool whole = true;

    if (input->mapped) {
        whole = !input->faulted && fstat(input->descriptor, &status) == 0 &&
                (size_t)status.st_size >= input->bytes.size;
        open_mapping = NULL;
        munmap((void *)input->bytes.data, input->bytes.size);
    }
    close(input->descriptor);
    input->bytes = (Bytes){0};
    return whole || FAIL(error, "%s was cut short while it was being read; try again", input->path);
}

void input_free(Input *input)
{
    buffer_free(&input->copy);
}
