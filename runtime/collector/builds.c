/* The programs and libraries that members run. Each is described only once. */
#include "collector.h"

static bool is_same_build(const ImageFacts *facts, const ImageFacts *other)
{
    ImageFacts compared = *other;

    /* Without a build id, only the process that it came from tells an image. */
    if (facts->build_size)
        compared.process = facts->process;
    return bytes_equal(facts, &compared, sizeof compared);
}

static bool read_description(Build *build, const Request *request, long counts)
{
    size_t size = request->description_size, stamp_size = request->stamp_size;
    uint8_t *room = size <= INT32_MAX && stamp_size <= INT32_MAX - size
                        ? buffer_extend(&build->copied, size + stamp_size)
                        : NULL;

    build->description = (Bytes){room, size};
    build->stamp = (Bytes){room ? room + size : NULL, stamp_size};
    return room && SYSTEM(pread64, counts, room, size + stamp_size,
                          lane_offset(&build->facts, lane_count(&build->facts))) ==
                       (long)(size + stamp_size);
}

static void free_build(Build *build)
{
    buffer_free(&build->copied);
    buffer_free(&build->names);
    system_close(build->image_file);
    SYSTEM(munmap, build, sizeof *build);
}

Build *builds_find(Collector *collector, const Request *request, long *files, Answer *answer)
{
    const Founder *founder = collector->founder;
    bool is_own =
        founder->description.size && is_same_build(&founder->request->facts, &request->facts);
    Build *build = collector->builds;

    while (build && !is_same_build(&build->facts, &request->facts))
        build = build->next;
    *answer = is_own || request->description_size ? ANSWER_FAILED : ANSWER_DESCRIBE;
    if (build || *answer == ANSWER_DESCRIBE)
        return build;
    build = system_allocate(NULL, sizeof *build);
    if (!build)
        return NULL;
    *build = (Build){collector->builds, request->facts, founder->description, founder->stamp,
                     .image_file = files[SENT_IMAGE_FILE]};
    files[SENT_IMAGE_FILE] = -1;
    if (!is_own && !read_description(build, request, files[SENT_COUNTS])) {
        free_build(build);
        return NULL;
    }
    return collector->builds = build;
}

void builds_forget_unused(Collector *collector)
{
    for (Build **place = &collector->builds, *build; (build = *place);) {
        if (build->series_count) {
            place = &build->next;
        } else {
            *place = build->next;
            free_build(build);
        }
    }
}
