#include "pause/frames.h"

#include "base/path.h"

bool module_is_runtime(const RecordedModule *module)
{
    return text_matches(path_name(module->path),
                        LIST("libc.so*", "libc-[0-9]*", "libm.so*", "libm-[0-9]*",
                             "libpthread[.-]*", "ld-*", "libdl[.-]*", "libstdc++.so*", "libc++*",
                             "libgcc_s.so*", "\\[vdso]"));
}

/* What starts a process or a thread. Stripped, libc has no names for some of it. */
static bool starts_up(const StackFrame *frame)
{
    const char *name = frame->place->function;

    return text_matches(name, LIST("_start", "__libc_start*", "clone", "clone3", "__clone*",
                                   "start_thread")) ||
           (frame->in_runtime &&
            text_matches(name, LIST("*+0x*", "execute_native_thread_routine", "*std::thread::_*",
                                    "*std::*__thread_*", "*std::*__invoke*")));
}

/* std::async reaches the thread's own function through a future and pthread_once(). */
static size_t skip_future(const StackFrames *frames, size_t from)
{
    bool is_future = false;

    for (size_t i = from; i < frames->count; i++) {
        if (!frames->items[i].in_runtime)
            return is_future ? i : from;
        is_future |= text_matches(frames->items[i].place->function,
                                  LIST("*std::__future_base::*", "*std::*__async_assoc_state*"));
    }
    return from;
}

static void mark_start_up(StackFrames *frames, bool complete)
{
    size_t count = 0;

    while (count < frames->count && !text_equal(frames->items[count].place->function, "main"))
        count++;
    if (count < frames->count) {
        frames->items[count++].is_main = true;
    } else {
        /* A stripped program's _start has no name, and libc's start-up follows it. */
        count = complete && frames->count > 1 && starts_up(&frames->items[1]);
        while (complete && count < frames->count && starts_up(&frames->items[count]))
            count++;
        if (count)
            count = skip_future(frames, count);
    }
    for (size_t i = 0; i < count; i++)
        frames->items[i].is_start_up = true;
}

StackFrames frames_of(Arena *arena, const Recording *recording, size_t number)
{
    const Stack *stack = &recording->stacks.items[number];
    const Argument *arguments = stack->arguments.items;
    size_t unclaimed = stack->arguments.count;
    StackFrames frames = {0};

    for (size_t depth = stack->depth; depth--;) {
        const Site *site = &recording->sites.items[stack->sites[depth]];
        const RecordedModule *module = &recording->modules.items[site->module];
        bool in_runtime = module_is_runtime(module);

        /* A jump to a function's own cold part, or to a copy of it, is no call. */
        frames.count -= frames.count && frames.items[frames.count - 1].jumped &&
                        frames.items[frames.count - 1].place->function ==
                            site->places.items[site->places.count - 1].function;
        for (size_t level = site->places.count; level--;) {
            const SourcePlace *place = &site->places.items[level];
            StackFrame *frame = ARRAY_ADD(arena, &frames);

            if (!frame)
                return frames;
            *frame = (StackFrame){
                place,
                module,
                site->address,
                level + 1 < site->places.count,
                site->jumped,
                .in_runtime =
                    in_runtime || strstr(place->file, "/include/c++/") ||
                    text_matches(place->file, LIST("/usr/include/*bits/*", "/usr/include/std*.h"))};
            while (unclaimed && arguments[unclaimed - 1].depth == depth &&
                   arguments[unclaimed - 1].level == level) {
                frame->arguments = &arguments[--unclaimed];
                frame->argument_count++;
            }
        }
    }
    mark_start_up(&frames, !*stack->cut);
    return frames;
}
