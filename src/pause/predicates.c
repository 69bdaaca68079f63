#include "pause/predicates.h"

#include "base/path.h"
#include "pause/system_calls.h"

#include <ctype.h>

/* Patterns for a function's bare name. libc's own aliases and variants hold the public name. */
static const struct {
    const char *name;
    const char *const *anywhere, *const *in_runtime;
} kinds[WORK_KINDS] = {
    [WORK_ALLOCATION] = {"allocation",
                         LIST("malloc", "calloc", "realloc", "reallocarray", "free", "cfree",
                              "aligned_alloc", "posix_memalign", "memalign", "operator new*",
                              "operator delete*", "__libc_*alloc", "__libc_free", "_int_malloc",
                              "_int_free*", "__rust_*alloc*"),
                         LIST("mmap", "munmap", "mremap", "sbrk", "*::allocate", "*::deallocate")},
    [WORK_IO] = {"I/O",
                 LIST("printf", "fprintf", "vfprintf", "dprintf", "__printf_chk", "__fprintf_chk",
                      "puts", "fputs", "fputc", "fwrite", "fread", "fgets", "fflush", "fopen",
                      "fopen64", "fclose", "_IO_file_*", "_IO_new_file_*"),
                 LIST("putc", "putchar", "getc", "fgetc", "getchar", "getline", "getdelim",
                      "*fscanf", "fseek*", "read", "write", "open", "open64", "close", "pread*",
                      "pwrite*", "fsync", "fdatasync", "send*", "recv*", "readdir*", "opendir",
                      "std::*basic_filebuf::*", "std::*fstream::*", "std::__basic_file::*",
                      "*stdio_sync_filebuf::*")},
    [WORK_LOCKS] = {"locks",
                    LIST("*pthread_mutex_*lock*", "*pthread_rwlock_*lock*", "*pthread_spin_*lock",
                         "*pthread_cond_*", "*pthread_barrier_wait", "*lll_lock_wait*"),
                    LIST("*sem_wait*", "sem_timedwait", "sem_post", "mtx_*", "cnd_*", "lockf*",
                         "std::*mutex::*", "std::*condition_variable*")},
    [WORK_STRINGS] = {"strings",
                      LIST("strlen", "strcmp", "strncmp", "strcpy", "strcat", "strchr", "strstr",
                           "strdup", "sprintf", "snprintf", "vsnprintf", "__str*_*", "__stp*_*"),
                      LIST("str*", "__str*", "____strto*", "wcs*", "*sprintf*", "*snprintf*",
                           "*sscanf", "ato[ifl]*", "memchr", "__memchr_*", "regexec", "regcomp",
                           "std::*basic_string*", "std::*to_string", "std::*char_traits::*",
                           "std::*regex*", "std::*format*")},
    [WORK_CONTAINERS] =
        {"containers",
         LIST("absl::*container_internal::*", "llvm::DenseMap*", "llvm::SmallVector*"),
         LIST("std::*vector::*", "std::*deque::*", "std::*list::*", "std::*map::*", "std::*set::*",
              "std::*queue::*", "std::_Rb_tree*", "std::*_Hashtable*", "std::*_Map_base::*",
              "std::*_List_*", "std::_Vector_base::*", "std::_Deque_*", "std::*__tree*",
              "std::*__hash_table::*", "*tsearch", "*tfind", "hsearch*")},
    [WORK_SLEEP] = {"sleep", LIST("nanosleep", "clock_nanosleep", "usleep"), LIST("sleep")},
    [WORK_EXCEPTIONS] = {"exceptions", LIST("__cxa_throw", "__cxa_rethrow", "_Unwind_*"),
                         LIST("__gxx_personality*")},
};

const char *work_kind_name(WorkKind kind)
{
    return kinds[kind].name;
}

static bool is_operator_at(const char *name, const char *at)
{
    return text_starts_with(at, "operator") && (at == name || at[-1] == ':' || at[-1] == ' ') &&
           !isalnum((unsigned char)at[8]) && at[8] != '_';
}

/* Without its return type, template arguments and parameters: "std::vector::push_back". */
static void bare_name(const char *name, char *bare, size_t size)
{
    static const char anonymous[] = "(anonymous namespace)::";
    size_t length = 0, depth = 0;

    for (const char *at = name; *at && length + 1 < size; at++) {
        if (text_starts_with(at, anonymous)) {
            at += strlen(anonymous) - 1;
        } else if (!depth && is_operator_at(name, at)) {
            size_t whole = strlen("operator?") + (at[8] ? strcspn(at + 9, "(") : 0);

            for (size_t i = 0; i < whole && at[i] && length + 1 < size; i++)
                bare[length++] = at[i];
            break;
        } else if (*at == '<' || (depth && *at == '>')) {
            depth += *at == '<' ? 1 : (size_t)-1;
        } else if (!depth && (*at == '(' || *at == '[') && length) {
            break;
        } else if (!depth) {
            bare[length] = *at;
            length = *at == ' ' ? 0 : length + 1;
        }
    }
    bare[length] = '\0';
}

bool frames_are_of_kind(const StackFrames *frames, WorkKind kind)
{
    char bare[256];

    for (size_t i = 0; i < frames->count; i++) {
        const StackFrame *frame = &frames->items[i];
        /* Without debug data, the standard library's templates are known only by their names. */
        bare_name(frame->place->function, bare, sizeof bare);
        if (text_matches(bare, kinds[kind].anywhere) ||
            ((frame->in_runtime || text_starts_with(bare, "std::")) &&
             text_matches(bare, kinds[kind].in_runtime)))
            return true;
    }
    return false;
}

bool sighting_kind(const Sighting *sighting, WorkKind *kind)
{
    static const WorkKind by_purpose[] = {[CALL_OTHER] = WORK_KINDS,
                                          [CALL_IO] = WORK_IO,
                                          [CALL_LOCK] = WORK_LOCKS,
                                          [CALL_SLEEP] = WORK_SLEEP,
                                          [CALL_MEMORY] = WORK_ALLOCATION};

    *kind = by_purpose[call_purpose(sighting->call)];
    return *kind != WORK_KINDS && sighting->state != THREAD_JOINING;
}

static bool matches(const char *text, const char *pattern)
{
    return *text && (text_equal(text, pattern) || text_matches(text, LIST(pattern)));
}

static bool frame_matches(Arena *arena, const StackFrame *frame, const char *pattern)
{
    const SourcePlace *place = frame->place;
    char bare[1024];

    bare_name(place->function, bare, sizeof bare);
    if (matches(place->function, pattern) || matches(bare, pattern))
        return true;

    /* A pattern for a function, such as "*parse*", must not catch all of parser.c. */
    if (!strpbrk(pattern, "./"))
        return false;

    const char *file = strchr(pattern, '/') ? place->file : path_name(place->file);
    if (*pattern != '/' && strchr(pattern, '/'))
        pattern = arena_format(arena, "*/%s", pattern);
    return matches(file, pattern) || matches(path_name(frame->module->path), pattern) ||
           (place->line && matches(arena_format(arena, "%s:%u", file, place->line), pattern));
}

bool frames_match(const StackFrames *frames, const char *pattern)
{
    Arena arena = {0};
    const char *part = arena_text_n(&arena, pattern, strcspn(pattern, ";"));

    for (size_t i = 0; *pattern && i < frames->count; i++) {
        if (!frame_matches(&arena, &frames->items[i], part))
            continue;
        pattern += strlen(part);
        pattern += strspn(pattern, "; ");
        part = arena_text_n(&arena, pattern, strcspn(pattern, ";"));
    }
    arena_free(&arena);
    return !*pattern;
}

bool sighting_matches(const Sighting *sighting, const char *pattern)
{
    return matches(sighting->call, pattern) ||
           (strpbrk(pattern, "./") &&
            (matches(sighting->file, pattern) || matches(path_name(sighting->file), pattern)));
}
