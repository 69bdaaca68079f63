/* Preloaded into every process of a build. It turns each start of a compiler or a linker into
 *
 *     hone-wrapper PATH ARGV...
 *
 * which catches absolute paths as well as PATH searches, and leaves nothing of Hone in the files
 * that a build system generates. Build tools that clear the environment get Hone's part back.
 *
 * These functions may run between vfork and exec, so they use the stack alone. */
#include "toolchain/names.h"

#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))
#define PRELOAD_VARIABLE "LD_PRELOAD"

typedef int Exec(const char *, char *const[], char *const[]);
typedef int Spawn(pid_t *, const char *, const posix_spawn_file_actions_t *,
                  const posix_spawnattr_t *, char *const[], char *const[]);

/* One call of the exec or spawn family. */
typedef struct {
    bool searches, spawns;
    pid_t *pid;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} Call;

static Exec *real_execve, *real_execvpe;
static Spawn *real_spawn, *real_spawnp;
static const char *own_path;
static char build_setting[PATH_MAX], names_setting[PATH_MAX], own_setting[PATH_MAX],
    wrapper[PATH_MAX];
static bool probing;

static const char *value_in(const char *entry, const char *name)
{
    size_t length = strlen(name);

    return strncmp(entry, name, length) == 0 && entry[length] == '=' ? entry + length + 1 : NULL;
}

/* Shells define a getenv of their own. */
static const char *look_up(char *const *environment, const char *name)
{
    for (; environment && *environment; environment++)
        if (value_in(*environment, name))
            return value_in(*environment, name);
    return NULL;
}

static const char *name_of(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

static size_t length_of(char *const *list)
{
    size_t length = 0;

    while (list && list[length])
        length++;
    return length;
}

static void find_real_functions(void)
{
    *(void **)&real_execve = dlsym(RTLD_NEXT, "execve");
    *(void **)&real_execvpe = dlsym(RTLD_NEXT, "execvpe");
    *(void **)&real_spawn = dlsym(RTLD_NEXT, "posix_spawn");
    *(void **)&real_spawnp = dlsym(RTLD_NEXT, "posix_spawnp");
}

static bool runs_configure(int argc, char **argv)
{
    const char *suffix = argc > 1 ? strstr(name_of(argv[0]), "sh") : NULL;

    return suffix && !suffix[2] && strcmp(name_of(argv[1]), "configure") == 0;
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    const char *folder = look_up(environment, BUILD_VARIABLE);
    const char *names = look_up(environment, NAMES_VARIABLE);
    Dl_info self;

    find_real_functions();
    if (!folder || !dladdr((void *)&own_path, &self))
        return;
    own_path = self.dli_fname;
    probing = look_up(environment, PROBING_VARIABLE) || runs_configure(argc, argv);
    snprintf(build_setting, sizeof build_setting, BUILD_VARIABLE "=%s", folder);
    snprintf(names_setting, sizeof names_setting, NAMES_VARIABLE "=%s", names ? names : "");
    snprintf(own_setting, sizeof own_setting, INTERCEPTOR_VARIABLE "=%s", own_path);
    snprintf(wrapper, sizeof wrapper, "%s/" WRAPPER_NAME, folder);
}

static bool is_wanted(const char *name, const char *first_argument)
{
    size_t length = strlen(name);

    /* `mold -run make` runs a whole build. */
    if (is_linker_name(name))
        return first_argument && strcmp(first_argument, "-run") != 0 &&
               strcmp(first_argument, "--run") != 0;
    for (const char *at = strchr(names_setting, '/'); at && length; at = strchr(at + 1, '/'))
        if (strncmp(at + 1, name, length) == 0 && at[length + 1] == '/')
            return true;
    return is_compiler_name(name) || is_rustc_name(name) || is_launcher_name(name);
}

static bool is_program(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* A caller that tries each folder of PATH itself must still see its misses fail. */
static bool locate(const char *file, bool searches, char found[PATH_MAX])
{
    const char *folders = look_up(environ, "PATH");

    if (!searches || strchr(file, '/'))
        return snprintf(found, PATH_MAX, "%s%s", strchr(file, '/') ? "" : "./", file) < PATH_MAX &&
               is_program(found);
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int length = (int)strcspn(folders, ":");

        if (snprintf(found, PATH_MAX, "%.*s%s/%s", length, folders, length ? "" : ".", file) <
                PATH_MAX &&
            is_program(found))
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}

/* Writes the LD_PRELOAD setting with this library in it or not. False if it lists nothing. */
static bool write_preload(const char *current, bool with_self, char *setting)
{
    char *list = stpcpy(setting, PRELOAD_VARIABLE "="), *end = list;

    if (with_self)
        end = stpcpy(end, own_path);
    while (*current) {
        size_t length = strcspn(current, ": ");

        if (length && (length != strlen(own_path) || strncmp(current, own_path, length) != 0)) {
            if (end > list)
                *end++ = ':';
            end = mempcpy(end, current, length);
        }
        current += length + (current[length] != '\0');
    }
    *end = '\0';
    return end > list;
}

static int call_real(Call call, const char *file, char *const argv[], char *const environment[])
{
    if (call.spawns)
        return (call.searches ? real_spawnp : real_spawn)(call.pid, file, call.actions,
                                                          call.attributes, argv, environment);
    return (call.searches ? real_execvpe : real_execve)(file, argv, environment);
}

static int dispatch(Call call, const char *file, char *const argv[], char *const environment[])
{
    if (!real_execve)
        find_real_functions();
    /* A daemon that the build started may outlive it. */
    if (!own_path || access(wrapper, X_OK) != 0)
        return call_real(call, file, argv, environment);

    char compiler[PATH_MAX];
    size_t argc = length_of(argv), count = length_of(environment), kept = 0;
    bool wraps = argc && is_wanted(name_of(file), argv[1]) && locate(file, call.searches, compiler);
    const char *preload = look_up(environment, PRELOAD_VARIABLE);
    char preload_setting[sizeof PRELOAD_VARIABLE + strlen(own_path) +
                         (preload ? strlen(preload) : 0) + 2];
    char *new_environment[count + 6];

    for (size_t i = 0; i < count; i++)
        if (!value_in(environment[i], PRELOAD_VARIABLE))
            new_environment[kept++] = environment[i];
    /* Below the wrapper nothing is intercepted, so no compile is wrapped twice. */
    if (write_preload(preload ? preload : "", !wraps, preload_setting))
        new_environment[kept++] = preload_setting;
    if (!look_up(environment, BUILD_VARIABLE))
        new_environment[kept++] = build_setting;
    if (!look_up(environment, NAMES_VARIABLE))
        new_environment[kept++] = names_setting;
    if (wraps && !look_up(environment, INTERCEPTOR_VARIABLE))
        new_environment[kept++] = own_setting;
    if (probing && !look_up(environment, PROBING_VARIABLE))
        new_environment[kept++] = PROBING_VARIABLE "=1";
    new_environment[kept] = NULL;
    if (!wraps)
        return call_real(call, file, argv, new_environment);

    char *new_argv[argc + 3];
    new_argv[0] = wrapper;
    new_argv[1] = compiler;
    memcpy((void *)(new_argv + 2), (const void *)argv, (argc + 1) * sizeof *argv);
    return call_real(call, wrapper, new_argv, new_environment);
}

static int dispatch_list(Call call, const char *file, const char *first, va_list rest,
                         bool has_environment)
{
    size_t argc = 0;
    va_list counting;

    va_copy(counting, rest);
    for (const char *word = first; word; word = va_arg(counting, const char *))
        argc++;
    va_end(counting);

    char *argv[argc + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= argc; i++)
        argv[i] = va_arg(rest, char *);
    return dispatch(call, file, argv, has_environment ? va_arg(rest, char **) : environ);
}

/* The C library calls its own exec functions directly, so each needs a stand-in. */

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    return dispatch((Call){0}, path, argv, envp);
}

EXPORT int execv(const char *path, char *const argv[])
{
    return dispatch((Call){0}, path, argv, environ);
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return dispatch((Call){.searches = true}, file, argv, envp);
}

EXPORT int execvp(const char *file, char *const argv[])
{
    return dispatch((Call){.searches = true}, file, argv, environ);
}

#define DEFINE_LIST_EXEC(name, search, has_environment)                                            \
    EXPORT int name(const char *file, const char *arg, ...)                                        \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result =                                                                               \
            dispatch_list((Call){.searches = (search)}, file, arg, rest, has_environment);         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

DEFINE_LIST_EXEC(execl, false, false)
DEFINE_LIST_EXEC(execle, false, true)
DEFINE_LIST_EXEC(execlp, true, false)

EXPORT int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                       const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return dispatch((Call){false, true, pid, actions, attrp}, path, argv, envp);
}

EXPORT int posix_spawnp(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,
                        const posix_spawnattr_t *attrp, char *const argv[], char *const envp[])
{
    return dispatch((Call){true, true, pid, actions, attrp}, file, argv, envp);
}
