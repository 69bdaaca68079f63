/* Reading /proc. It takes only the system calls that loading a library does. */
#include "protocol.h"

enum { TEXT_BYTES = 4096, PATH_BYTES = 48 };

static void read_file(long pid, const char *name, char *room)
{
    char path[PATH_BYTES] = "/proc/";

    if (pid)
        text_append_number(path, sizeof path, (uint64_t)pid, 10, 1);
    else
        text_append(path, sizeof path, "thread-self");
    text_append(path, sizeof path, name);
    system_read_text(path, room, TEXT_BYTES);
}

static uint64_t number_after(const char *text, const char *name)
{
    const char *rest = text_find(text, name);
    uint64_t number = 0;

    while (rest && (*rest == ' ' || *rest == '\t'))
        rest++;
    return rest && text_read_number(&rest, 10, &number) ? number : 0;
}

ProcessStatus proc_status(long pid)
{
    char text[TEXT_BYTES];

    read_file(pid, "/status", text);

    /* Before Linux 5.9 there is only the mode. A long list of groups can push both out of reach,
     * and Cpus_allowed comes after them. */
    uint64_t filters = number_after(text, "\nSeccomp_filters:");
    size_t name_size = 0;
    while (text[name_size] && text[name_size] != '\n')
        name_size++;
    return (ProcessStatus){.parent = number_after(text, "\nPPid:"),
                           .user = number_after(text, "\nUid:"),
                           .filters = filters ? filters : number_after(text, "\nSeccomp:") != 0,
                           .name = bytes_digest(0, text, name_size),
                           .has_user = text_find(text, "\nUid:"),
                           .has_filters = text_find(text, "\nCpus_allowed:")};
}

uint64_t proc_token(long pid)
{
    char text[TEXT_BYTES];

    read_file(pid, "/limits", text);
    return number_after(text, "\nMax file locks");
}
