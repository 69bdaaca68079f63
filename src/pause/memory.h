/* Another process's memory: a copy of a stack, and the rest as it is now. */
#ifndef HONE_PAUSE_MEMORY_H
#define HONE_PAUSE_MEMORY_H

#include "base/buffer.h"

#include <sys/types.h>

typedef struct {
    pid_t thread;
    uint64_t start; /* of the copy */
    Buffer copy;
} Memory;

/* How many leading bytes could be read. It never stops the thread. */
size_t memory_read_live(pid_t thread, uint64_t address, void *bytes, size_t size);
void memory_copy_range(Memory *memory, uint64_t start, uint64_t end);
bool memory_holds(const Memory *memory, uint64_t address, size_t size);
/* From the copy where that holds the bytes. */
bool memory_read(const Memory *memory, uint64_t address, void *bytes, size_t size);
bool memory_word(const Memory *memory, uint64_t address, uint64_t *word);
/* Up to a zero byte or `size` - 1 bytes. False if not even one can be read. */
bool memory_text(const Memory *memory, uint64_t address, char *text, size_t size);

#endif
