/* Making and sealing files. No descriptor stays open, and nothing but a failed draft is removed. */
#include "runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>

enum { FEWEST_VALUES = 512, VALUES_FOR_SMALL_PROGRAMS = 8192, BUILD_BYTES_IN_NAME = 8 };

/* MADV_POPULATE_WRITE, from Linux 5.14 on. */
enum { POPULATE_FOR_WRITING = 23 };

typedef struct {
    char text[SPOOL_NAME_BYTES + sizeof SPOOL_DRAFT_SUFFIX];
} FileName;

static FileName file_name(const char *stem, const char *suffix)
{
    FileName name = {0};

    text_append(name.text, sizeof name.text, stem);
    text_append(name.text, sizeof name.text, suffix);
    return name;
}

static long open_folder(const Process *process)
{
    return SYSTEM(openat, AT_FDCWD, process->settings.folder,
                  O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

static void create_folders(const Process *process)
{
    char path[sizeof process->settings.folder] = {0};

    for (size_t i = 0; process->settings.folder[i]; i++) {
        char next = process->settings.folder[i + 1];

        path[i] = process->settings.folder[i];
        if (!next || next == '/')
            SYSTEM(mkdirat, AT_FDCWD, path, 0777);
    }
}

bool spool_is_switched_off(const Process *process)
{
    char path[sizeof process->settings.folder + sizeof SPOOL_OFF_NAME] = {0};
    struct stat status;

    text_append(path, sizeof path, process->settings.folder);
    text_append(path, sizeof path, "/" SPOOL_OFF_NAME);
    return SYSTEM(newfstatat, AT_FDCWD, path, &status, AT_SYMLINK_NOFOLLOW) == 0;
}

static size_t choose_value_count(const Image *image)
{
    size_t count = FEWEST_VALUES;

    while (count < MOST_VALUES &&
           count < image->value_sites * (count < VALUES_FOR_SMALL_PROGRAMS ? 32 : 2))
        count *= 2;
    return count;
}

static size_t window_size(size_t value_count)
{
    return offsetof(Window, values) + value_count * sizeof(SpoolValue);
}

static void write_draft(const Process *process, const Image *image, Draft *draft)
{
    size_t value_count = choose_value_count(image);
    SpoolHeader header = {
        .version = SPOOL_VERSION,
        .kind = image->kind,
        .flags = process->flags,
        .process = process->id,
        .image = image->serial,
        .period = process->period,
        .pid = (uint64_t)process->pid,
        .started_ns = (uint64_t)(system_clock(CLOCK_REALTIME) - system_clock(CLOCK_MONOTONIC) +
                                 process->schedule.period_start),
        .rate = image->set_burst ? process->settings.rate : SPOOL_FULL_RATE,
        .burst_ns = (uint64_t)process->settings.burst_ns,
        .values = {offsetof(Window, values), value_count * sizeof(SpoolValue)},
        .counters = {window_size(value_count), image->counters_size},
        .description_shift = image->description_shift,
        .build_size = image->build_size,
    };

    for (size_t i = 0; i < sizeof header.magic; i++)
        header.magic[i] = SPOOL_MAGIC[i];
    for (size_t i = 0; i < image->build_size; i++)
        header.build[i] = image->build[i];
    text_append(header.label, sizeof header.label, process->settings.label);

    draft_add_zeros(draft, header.counters.offset);
    /* Exact instrumentation may have counted before its first file. */
    if (!image->set_burst && !*image->name)
        draft_add(draft, image->counters, image->counters_size);
    else
        draft_add_zeros(draft, image->counters_size);
    header.description.offset = draft->size;
    image->describe(draft);
    header.description.size = draft->size - header.description.offset;
    header.stamp = (SpoolPart){draft->size, image->stamp_size};
    draft_add(draft, image->stamp, image->stamp_size);
    draft_flush(draft);
    draft->size = 0;
    draft_add(draft, &header, sizeof header);
    draft_flush(draft);
}

/* A failed mapping may take the old one with it, so it is first tried elsewhere. */
static bool can_map(const Draft *draft, size_t size)
{
    void *trial = system_map(NULL, size, draft->descriptor, 0);

    return trial && SYSTEM(munmap, trial, size) == 0;
}

static void map_over(void *address, size_t size, long descriptor, uint64_t offset)
{
    if (!system_map(address, size, descriptor, offset))
        system_map(address, size, -1, 0);
}

static void map_image(Image *image, long descriptor)
{
    size_t value_count = choose_value_count(image);

    map_over(image->counters, image->counters_size, descriptor, window_size(value_count));
    map_over(image->window, window_size(value_count), descriptor, 0);
    /* Page faults would use up the first bursts. */
    if (descriptor >= 0 && image->set_burst)
        SYSTEM(madvise, image->counters, image->counters_size, POPULATE_FOR_WRITING);
    image->values_listed = 0;
    image->value_count = value_count;
}

/* BUILD-PID-PROCESS-IMAGE-PERIOD */
static void choose_name(const Process *process, const Image *image, char *name)
{
    const uint64_t numbers[] = {(uint64_t)process->pid, process->id, image->serial,
                                process->period};

    for (size_t i = 0; i < BUILD_BYTES_IN_NAME; i++)
        text_append_number(name, SPOOL_NAME_BYTES, i < image->build_size ? image->build[i] : 0, 16,
                           2);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++) {
        text_append(name, SPOOL_NAME_BYTES, "-");
        text_append_number(name, SPOOL_NAME_BYTES, numbers[i], i == 1 ? 16 : 10, i == 1 ? 16 : 1);
    }
}

static bool change_suffix(long folder, const char *stem, const char *from, const char *to)
{
    FileName old_name = file_name(stem, from), new_name = file_name(stem, to);

    return SYSTEM(renameat, folder, old_name.text, folder, new_name.text) == 0;
}

static bool begin_in(Process *process, Image *image, long folder)
{
    char stem[SPOOL_NAME_BYTES] = {0};
    Draft draft = {.most = budget_for_file(process, folder), .buffer = process->scratch};
    size_t mapped = window_size(choose_value_count(image)) + image->counters_size;

    if (draft.most < mapped)
        return false;
    choose_name(process, image, stem);

    FileName name = file_name(stem, SPOOL_DRAFT_SUFFIX);
    draft.descriptor =
        SYSTEM(openat, folder, name.text, O_RDWR | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC, 0644);
    if (draft.descriptor < 0)
        return false;
    write_draft(process, image, &draft);

    bool ok = !draft.failed && can_map(&draft, mapped) &&
              change_suffix(folder, stem, SPOOL_DRAFT_SUFFIX, SPOOL_LIVE_SUFFIX);
    if (ok) {
        values_sort_targets(image);
        map_image(image, draft.descriptor);
        if (*image->name)
            change_suffix(folder, image->name, SPOOL_LIVE_SUFFIX, SPOOL_SEALED_SUFFIX);
        *image->name = 0;
        text_append(image->name, sizeof image->name, stem);
    } else {
        SYSTEM(unlinkat, folder, name.text, 0);
    }
    SYSTEM(close, draft.descriptor);
    return ok;
}

bool spool_begin(Process *process, Image *image)
{
    long folder = open_folder(process);

    if (image->count_sites)
        image->value_sites = image->count_sites();
    image->count_sites = NULL;
    if (folder == -ENOENT) {
        create_folders(process);
        folder = open_folder(process);
    }
    if (folder < 0)
        return false;

    bool ok = begin_in(process, image, folder);
    SYSTEM(close, folder);
    return ok;
}

void spool_end(Process *process, Image *image, bool seal)
{
    if (seal && !*image->name)
        return;
    map_image(image, -1);

    long folder = seal ? open_folder(process) : -1;
    if (folder >= 0) {
        change_suffix(folder, image->name, SPOOL_LIVE_SUFFIX, SPOOL_SEALED_SUFFIX);
        SYSTEM(close, folder);
    }
    *image->name = 0;
}
