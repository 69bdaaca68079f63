/* Choosing among the versions of a program that `hone build --use PROFILE --versions` made.
 *
 * This header stands alone and may be copied into a project. It needs no library: in any other
 * build, the function does nothing and returns 0. */
#ifndef HONE_WORKLOAD_H
#define HONE_WORKLOAD_H

#ifdef __cplusplus
extern "C" {
#endif

/* Use the function below. The names are each ended by a zero, and an empty one ends them. */
extern int hone_workload_number __attribute__((weak));
extern const char hone_workload_names[] __attribute__((weak));

/* From now on, calls in all threads run the code for the workload that `hone workloads` lists by
 * this name, and the result is 1. Any other name, or NULL, chooses the code for all workloads, and
 * gives 0. A function that is running goes on in its version. */
static __inline__ int hone_workload_select(const char *name)
{
    const char *known = hone_workload_names;
    int number = 0, chosen = 0;

    if (!&hone_workload_number)
        return 0;
    for (; name && *known && !chosen; known += __builtin_strlen(known) + 1) {
        number++;
        chosen = __builtin_strcmp(known, name) == 0 ? number : 0;
    }
    __atomic_store_n(&hone_workload_number, chosen, __ATOMIC_RELAXED);
    return chosen != 0;
}

#ifdef __cplusplus
}
#endif

#endif
