/* For a link without the compiler's start-up files. atexit() and pthread_atfork(), which the
 * runtimes call, want the handle that those files define, and their handlers must go when a shared
 * library is unloaded. */

// NOLINTBEGIN(bugprone-reserved-identifier)
__attribute__((weak)) void *__dso_handle = (void *)&__dso_handle;

__attribute__((weak, visibility("default"))) void __cxa_finalize(void *handle);
// NOLINTEND(bugprone-reserved-identifier)

__attribute__((destructor)) static void finalize(void)
{
    if (__cxa_finalize && __dso_handle)
        __cxa_finalize(__dso_handle);
}
