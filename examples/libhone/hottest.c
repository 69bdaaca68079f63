/* hottest OUT PROFILE...: merges the profiles into OUT, and names the function that ran most. */
#include <hone/hone.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void print_warning(void *context, hone_message_kind kind, const char *text)
{
    (void)context;
    if (kind == HONE_MESSAGE_WARNING)
        fprintf(stderr, "warning: %s\n", text);
}

static void print_hottest(const hone_profile *profile)
{
    hone_function function = {.size = sizeof function}, hottest = {0};

    for (size_t i = 0; hone_profile_function(profile, i, &function); i++)
        if (function.total > hottest.total)
            hottest = function;

    char *name = hottest.name ? hone_demangle(hottest.name) : NULL;
    printf("%s: %" PRIu64 " counts\n", name ? name : "(unnamed)", hottest.total);
    free(name);
}

int main(int argc, char **argv)
{
    hone_options options = {.size = sizeof options, .on_message = print_warning};
    hone_profile *profile = NULL;
    hone_merge *merge = NULL;

    if (argc < 3) {
        fputs("Usage: hottest OUT PROFILE...\n", stderr);
        return 2;
    }

    hone_error *error = hone_merge_new(&options, &merge);
    for (int i = 2; !error && i < argc; i++)
        error = hone_merge_add_path(merge, argv[i], 1);
    if (!error)
        error = hone_merge_finish(merge, &profile);
    if (!error)
        error = hone_profile_write(profile, argv[1], &options, NULL);
    if (error)
        fprintf(stderr, "error: %s\n", hone_error_message(error));
    else
        print_hottest(profile);

    int status = error != NULL;
    hone_error_free(error);
    hone_profile_free(profile);
    hone_merge_free(merge);
    return status;
}
