/* A process's address space, and the images behind it. Each image is opened as soon as it is seen,
 * through the process's own view of the files, since both may be gone by the end. */
#ifndef HONE_PAUSE_MAPPINGS_H
#define HONE_PAUSE_MAPPINGS_H

#include "pause/debug_files.h"
#include "pause/recording.h"

#include <sys/types.h>

typedef struct {
    uint64_t device, inode;
    Image *image; /* NULL for generated code, and for what could not be read */
} Module;

/* Side by side with the recording's modules, and shared by all processes. */
typedef struct {
    Recording *recording;
    const SymbolFiles *symbol_files;
    bool read_debug_data; /* at once, so that no stopped thread has to wait for it */
    ARRAY(Module) list;
} Modules;

typedef struct {
    uint64_t start, end, offset, device, inode;
    const char *path;
    bool readable, executable;
    bool is_stack; /* all of it from the stack pointer up, and nothing else */
    size_t module; /* if it is executable */
} Mapping;

/* Zeroed is empty. */
typedef struct {
    Buffer text, list;
} Mappings;

bool mappings_read(Mappings *mappings, pid_t thread, Modules *modules);
const Mapping *mappings_find(const Mappings *mappings, uint64_t address);
bool mappings_are_32_bit(const Mappings *mappings);
void mappings_free(Mappings *mappings);
void modules_free(Modules *modules);

#endif
