#include "pause/mappings.h"

#include "pause/proc.h"
#include "pause/scopes.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define DELETED " (deleted)"

/* "START-END rwxp OFFSET MAJOR:MINOR INODE   PATH" */
static Mapping parse_mapping(char *line)
{
    Mapping mapping = {.start = strtoull(line, &line, 16)};

    mapping.end = strtoull(line + 1, &line, 16);
    mapping.readable = line[1] == 'r';
    mapping.executable = line[3] == 'x';
    mapping.offset = strtoull(line + 5, &line, 16);

    unsigned major = (unsigned)strtoul(line, &line, 16);
    mapping.device = makedev(major, (unsigned)strtoul(line + 1, &line, 16));
    mapping.inode = strtoull(line, &line, 10);
    line += strspn(line, " ");
    if (text_ends_with(line, DELETED))
        line[strlen(line) - strlen(DELETED)] = '\0';
    mapping.path = line;
    return mapping;
}

/* Layered file systems report another device to stat() than in the maps. */
static int open_same(const char *path, const Mapping *mapping, bool check_device)
{
    int descriptor = open_regular(path);
    struct stat status;

    if (descriptor < 0 || (fstat(descriptor, &status) == 0 && status.st_ino == mapping->inode &&
                           (!check_device || status.st_dev == mapping->device)))
        return descriptor;
    close(descriptor);
    return -1;
}

static int open_mapped_file(Arena *arena, pid_t thread, const Mapping *mapping)
{
    /* This one always is the right file, but it needs privileges. */
    int descriptor = open_regular(arena_format(arena, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64,
                                               thread, mapping->start, mapping->end));

    if (descriptor < 0)
        descriptor = open_same(arena_format(arena, "/proc/%d/root%s", thread, mapping->path),
                               mapping, false);
    if (descriptor < 0)
        descriptor = open_same(arena_format(arena, "/proc/%d/exe", thread), mapping, false);
    return descriptor < 0 ? open_same(mapping->path, mapping, true) : descriptor;
}

static bool copy_mapping(pid_t thread, const Mapping *mapping, int descriptor)
{
    Memory memory = {.thread = thread};

    memory_copy_range(&memory, mapping->start, mapping->end);

    bool ok = pwrite(descriptor, memory.copy.data, memory.copy.size, (off_t)mapping->offset) >= 0;
    buffer_free(&memory.copy);
    return ok;
}

/* For the vDSO, and a deleted library. What is mapped holds the unwind tables, the exported symbols
 * and the build id. Only the vDSO's section headers are mapped. */
static int copy_from_memory(pid_t thread, const Mappings *mappings, const Mapping *code)
{
    const Mapping *all = BUFFER_ITEMS(&mappings->list, Mapping);
    int descriptor = memfd_create("image", MFD_CLOEXEC);
    Elf64_Ehdr header;
    bool ok = descriptor >= 0;

    /* Backwards, so that on a shared page the read-only view wins over the relocated one. */
    for (size_t i = BUFFER_COUNT(&mappings->list, Mapping); ok && i--;)
        if (&all[i] == code || (code->inode && all[i].readable && all[i].inode == code->inode &&
                                all[i].device == code->device))
            ok = copy_mapping(thread, &all[i], descriptor);
    if (ok && code->inode && pread(descriptor, &header, sizeof header, 0) == sizeof header) {
        header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
        ok = pwrite(descriptor, &header, sizeof header, 0) == sizeof header;
    }
    if (!ok && descriptor >= 0)
        close(descriptor);
    return ok ? descriptor : -1;
}

static Image *open_image(Modules *modules, pid_t thread, const Mappings *mappings,
                         const Mapping *code)
{
    Arena arena = {0};
    int descriptor = code->inode ? open_mapped_file(&arena, thread, code) : -1;

    if (descriptor < 0 && (code->inode || text_equal(code->path, "[vdso]")))
        descriptor = copy_from_memory(thread, mappings, code);

    Image *image = descriptor < 0 ? NULL : image_open(descriptor, code->path);
    if (image)
        debug_file_attach(image, arena_format(&arena, "/proc/%d/root", thread),
                          modules->symbol_files);
    if (image && modules->read_debug_data)
        scopes_prepare(image);
    arena_free(&arena);
    return image;
}

static size_t find_module(Modules *modules, pid_t thread, const Mappings *mappings,
                          const Mapping *code)
{
    Recording *recording = modules->recording;
    const char *path = *code->path ? code->path : "[generated code]";
    size_t index = modules->list.count;

    while (index--) {
        const Module *known = &modules->list.items[index];

        if (known->device == code->device && known->inode == code->inode &&
            (code->inode || text_equal(recording->modules.items[index].path, path)) &&
            (!known->image || image_is_intact(known->image)))
            return index;
    }

    Image *image = open_image(modules, thread, mappings, code);
    ThreadStatus status;
    /* A process that ended just then must not spoil the module for the others. */
    bool vanished = !image && (!proc_status(thread, &status) || status.state == 'Z');
    RecordedModule *recorded = ARRAY_ADD(&recording->arena, &recording->modules);
    Module *module = ARRAY_ADD(&recording->arena, &modules->list);

    if (!recorded || !module) {
        image_close(image);
        return 0;
    }
    *module = (Module){vanished ? UINT64_MAX : code->device, code->inode, image};
    recorded->path = recording_text(recording, path);
    recorded->build_id = recording_text(recording, image ? image->build_id : "");
    return modules->list.count - 1;
}

/* A thread's stack lies above a guard. A signal's or a coroutine's may lie in a vast heap. */
static bool is_stack(const Mapping *mapping, const Mapping *below)
{
    enum { LARGEST_GUARD = 1 << 20 };

    return text_equal(mapping->path, "[stack]") ||
           (!mapping->inode && !below->inode && !below->readable && below->end == mapping->start &&
            below->end - below->start <= LARGEST_GUARD);
}

bool mappings_read(Mappings *mappings, pid_t thread, Modules *modules)
{
    Mapping previous = {0};
    char *rest;

    mappings->list.size = 0;
    if (!proc_read(thread, "maps", &mappings->text))
        return false;
    for (char *line = strtok_r((char *)mappings->text.data, "\n", &rest); line;
         line = strtok_r(NULL, "\n", &rest)) {
        Mapping mapping = parse_mapping(line);

        mapping.is_stack = is_stack(&mapping, &previous);
        buffer_add(&mappings->list, &mapping, sizeof mapping);
        previous = mapping;
    }

    Mapping *all = BUFFER_ITEMS(&mappings->list, Mapping);
    for (size_t i = 0; i < BUFFER_COUNT(&mappings->list, Mapping); i++)
        if (all[i].executable)
            all[i].module = find_module(modules, thread, mappings, &all[i]);
    modules->recording->arena.exhausted |= mappings->list.exhausted;
    if (modules->recording->arena.exhausted)
        mappings->list.size = 0;
    return mappings->list.size;
}

static int compare_address(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const Mapping *mapping = item;

    return address < mapping->start ? -1 : address >= mapping->end;
}

const Mapping *mappings_find(const Mappings *mappings, uint64_t address)
{
    size_t count = BUFFER_COUNT(&mappings->list, Mapping);

    return count ? bsearch(&address, mappings->list.data, count, sizeof(Mapping), compare_address)
                 : NULL;
}

bool mappings_are_32_bit(const Mappings *mappings)
{
    size_t count = BUFFER_COUNT(&mappings->list, Mapping);

    return count && BUFFER_ITEMS(&mappings->list, Mapping)[count - 1].end <= UINT32_MAX;
}

void mappings_free(Mappings *mappings)
{
    buffer_free(&mappings->text);
    buffer_free(&mappings->list);
}

void modules_free(Modules *modules)
{
    for (size_t i = 0; i < modules->list.count; i++)
        image_close(modules->list.items[i].image);
    modules->list.count = 0;
}
