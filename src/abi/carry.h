/* What the plugin and the wrapper agree on, to carry counts in the midst of a compile. The plugin
 * reads the shapes, and if a function is not among them, it writes the map of its file and runs the
 * wrapper. That writes a profile that fits, if there is a better one than the compile was given. */
#ifndef HONE_ABI_CARRY_H
#define HONE_ABI_CARRY_H

/* The folder of the compile's job. It is no flag, since ccache hashes those. */
#define JOB_VARIABLE "HONE_JOB"
#define CARRY_OPTION "--carry"

/* From the job's folder. */
#define CARRY_SHAPES "../../profile/shapes"
#define CARRY_WRAPPER "../../hone-wrapper"
#define CARRY_MAP "map"
#define CARRY_PROFILE "carried.profdata"

/* Where the compiler reads its profile: above make's descriptors, and below any usual limit. */
enum { STEADY_DESCRIPTOR = 173 };
#define STEADY_PATH "/proc/self/fd/173"

#endif
