#include "pause/family.h"

#include "base/file.h"
#include "pause/proc.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

void family_add(Family *family, pid_t id)
{
    Process **end = &family->processes;
    char path[64];

    for (; *end; end = &(*end)->next)
        if ((*end)->id == id)
            return;
    snprintf(path, sizeof path, "/proc/%d/task", id);

    /* Hone may be among the descendants of what it samples, such as a shell. */
    DIR *tasks = id == getpid() || id == getppid() ? NULL : opendir(path);
    if (!tasks)
        return;
    *end = calloc(1, sizeof **end);
    if (*end) {
        **end = (Process){.id = id, .tasks = tasks};
    } else {
        family->exhausted = true;
        closedir(tasks);
    }
}

void family_add_children(Family *family, Thread *thread)
{
    Buffer text = {0};
    const char *list = proc_read(thread->id, "children", &text);
    char *end;

    family->hides_children |= !list && !file_exists("/proc/thread-self/children");
    thread->has_children = list && *list;
    for (long id; list && (id = strtol(list, &end, 10)) > 0; list = end)
        family_add(family, (pid_t)id);
    buffer_free(&text);
}

static Thread *new_thread(Process *process, pid_t id)
{
    Thread *thread = malloc(sizeof *thread);

    if (thread)
        *thread = (Thread){.process = process, .id = id, .memory.thread = id};
    return thread;
}

static void free_thread(Thread *thread)
{
    buffer_free(&thread->owed);
    buffer_free(&thread->memory.copy);
    free(thread);
}

/* Threads are listed oldest first, as ours are, so the search starts from the last one found. */
static Thread **find_or_end(Process *process, Thread **from, pid_t id)
{
    while (*from && (*from)->id != id)
        from = &(*from)->next;
    for (Thread **link = &process->threads; !*from && *link; link = &(*link)->next)
        if ((*link)->id == id)
            return link;
    return from;
}

void family_list_threads(Family *family, Process *process)
{
    Thread **link = &process->threads;

    for (Thread *thread = process->threads; thread; thread = thread->next)
        thread->listed = false;
    rewinddir(process->tasks);
    for (const struct dirent *entry; (entry = readdir(process->tasks));) {
        pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        if (!id)
            continue;
        link = find_or_end(process, link, id);
        if (!*link)
            *link = new_thread(process, id);
        if (*link)
            (*link)->listed = true;
        family->exhausted |= !*link;
    }
    for (link = &process->threads; *link;) {
        Thread *thread = *link;

        if (thread->listed || thread->hold.state != HOLD_FREE || thread->copied) {
            link = &thread->next;
        } else {
            *link = thread->next;
            free_thread(thread);
        }
    }
}

void family_prune(Family *family)
{
    for (Process **link = &family->processes; *link;) {
        Process *process = *link;

        if (process->threads) {
            link = &process->next;
            continue;
        }
        *link = process->next;
        closedir(process->tasks);
        mappings_free(&process->mappings);
        free(process);
    }
}

Thread *family_find_thread(const Family *family, pid_t id)
{
    EACH_THREAD (thread, family)
        if (thread->id == id)
            return thread;
    return NULL;
}

void family_free(Family *family)
{
    for (Process *process = family->processes; process; process = process->next) {
        for (Thread *thread; (thread = process->threads);) {
            process->threads = thread->next;
            free_thread(thread);
        }
    }
    family_prune(family);
}
