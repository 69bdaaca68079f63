#include "pause/memory.h"

#include <sys/uio.h>

size_t memory_read_live(pid_t thread, uint64_t address, void *bytes, size_t size)
{
    struct iovec here = {bytes, size}, there = {.iov_len = size};

    memcpy((void *)&there.iov_base, &address, sizeof there.iov_base);

    ssize_t got = process_vm_readv(thread, &here, 1, &there, 1, 0);
    return got < 0 ? 0 : (size_t)got;
}

void memory_copy_range(Memory *memory, uint64_t start, uint64_t end)
{
    memory->copy.size = 0;
    memory->start = start;

    void *room = buffer_extend(&memory->copy, end - start);
    if (room)
        memory->copy.size = memory_read_live(memory->thread, start, room, end - start);
}

bool memory_holds(const Memory *memory, uint64_t address, size_t size)
{
    uint64_t offset = address - memory->start;

    return offset < memory->copy.size && size <= memory->copy.size - offset;
}

static size_t read_some(const Memory *memory, uint64_t address, void *bytes, size_t size)
{
    if (!memory_holds(memory, address, size))
        return memory_read_live(memory->thread, address, bytes, size);
    memcpy(bytes, memory->copy.data + (address - memory->start), size);
    return size;
}

bool memory_read(const Memory *memory, uint64_t address, void *bytes, size_t size)
{
    return read_some(memory, address, bytes, size) == size;
}

bool memory_word(const Memory *memory, uint64_t address, uint64_t *word)
{
    return memory_read(memory, address, word, sizeof *word);
}

bool memory_text(const Memory *memory, uint64_t address, char *text, size_t size)
{
    size_t got = read_some(memory, address, text, size - 1);

    text[got] = '\0';
    return got > 0;
}
