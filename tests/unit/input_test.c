#include "unit.h"

#include "base/input.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static sigjmp_buf caught;
static void *volatile fault_address;

static void catch_hosts_fault(int number, siginfo_t *fault, void *context)
{
    (void)number, (void)context;
    fault_address = fault->si_addr;
    siglongjmp(caught, 1);
}

static void assert_host_gets_its_fault(int empty_file)
{
    volatile char *own = mmap(NULL, 1, PROT_READ, MAP_PRIVATE, empty_file, 0);

    if (!sigsetjmp(caught, 1))
        (void)*own;
    assert_ptr_equal(fault_address, own);
    munmap((void *)own, 1);
}

/* A running program may rewrite its profile at any time. */
TEST(a_file_that_shrinks_while_mapped_is_an_error_and_no_crash)
{
    enum { SIZE = 1 << 20 };
    char path[] = "input-test-XXXXXX";
    int file = mkstemp(path);
    Input input = {.may_map = true};
    Error error = {0};

    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = catch_hosts_fault, .sa_flags = SA_SIGINFO}, NULL);
    assert_int_equal(pwrite(file, "x", 1, SIZE - 1), 1);
    assert_true(input_open(&input, path, &error));
    assert_true(input.mapped);
    assert_int_equal(ftruncate(file, 0), 0);
    assert_host_gets_its_fault(file);
    assert_int_equal(input.bytes.data[SIZE - 1], 0);
    assert_int_equal(ftruncate(file, SIZE), 0);
    assert_false(input_close(&input, &error));
    assert_non_null(strstr(error.message, "cut short"));
    input_free(&input);
    close(file);
    unlink(path);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_that_shrinks_while_mapped_is_an_error_and_no_crash),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
