/* What became of BOLT's step in each link of a build. */
#ifndef HONE_TOOLCHAIN_LAYOUT_OUTCOMES_H
#define HONE_TOOLCHAIN_LAYOUT_OUTCOMES_H

#include "base/arena.h"

/* The store keeps these numbers. */
typedef enum {
    LAYOUT_LEFT,
    LAYOUT_CARRIED, /* the code has changed since it was counted */
    LAYOUT_EXACT,
} LayoutFate;

typedef struct {
    const char *path;
    LayoutFate fate;
    const char *reason; /* why it was left, or NULL */
} LayoutOutcome;

typedef ARRAY(LayoutOutcome) LayoutOutcomes;

#endif
