/* The functions, inlined ones too, that debug data puts around an address. libdw's own search
 * needs .debug_aranges, which Clang leaves out, and misses functions nested in others' types. */
#ifndef HONE_PAUSE_SCOPES_H
#define HONE_PAUSE_SCOPES_H

#include "pause/image.h"

enum { DEEPEST_INLINING = 256 };

typedef struct {
    Dwarf_Die unit;                        /* the one that has the line table */
    Dwarf_Die functions[DEEPEST_INLINING]; /* outermost first */
    size_t count;                          /* 0 for assembly, which has only lines */
} Scopes;

/* Reads the image's debug data now, rather than at the first search. */
void scopes_prepare(Image *image);
/* False if no unit holds the address. */
bool scopes_find(Image *image, uint64_t address, Scopes *scopes);

/* These follow a function to its declaration. */
const char *die_text(Dwarf_Die *die, unsigned attribute);
bool die_number(Dwarf_Die *die, unsigned attribute, uint64_t *number);
bool die_reference(Dwarf_Die *die, unsigned attribute, Dwarf_Die *target);

/* `child` is a Dwarf_Die that the caller declares. */
#define EACH_CHILD(child, parent)                                                                  \
    for (int ended = dwarf_child(parent, &(child)); !ended;                                        \
         ended = dwarf_siblingof(&(child), &(child)))

#endif
