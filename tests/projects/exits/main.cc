// main WAY: leaves code in that way, between counters that would otherwise agree.
#include "shared.h"

#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

extern "C" int __llvm_profile_write_file();
extern "C" void __llvm_profile_reset_counters();

static std::string way;
static std::jmp_buf landing;
static volatile int sink;

__attribute__((noinline)) static void leave(int n)
{
    if (n % 100 != 99)
        return;
    if (way == "throw")
        throw n;
    if (way == "longjmp")
        std::longjmp(landing, 1);
    if (way == "exit")
        std::exit(0);
    if (way == "kill")
        std::raise(SIGKILL);
    if (way == "fork" && !fork())
        way = "exit";
    else if (way == "fork")
        wait(nullptr);
    if (way == "dump") {
        __llvm_profile_write_file();
        __llvm_profile_reset_counters();
    }
}

static int work(int from)
{
    int sum = 0;

    for (int n = from; n < from + 150; n++) {
        sum += fold(n) + twice(n);
        leave(n);
        sum += twice(sum % 7) + (n & 1 ? fold(sum % 5) : step(n));
    }
    return sum;
}

int main(int, char **argv)
{
    way = argv[1];
    if (way == "threads") {
        std::thread other([] {
            for (int i = 0; i < 2000; i++)
                work(i);
        });
        for (int i = 0; i < 2000; i++)
            work(i);
        other.join();
    }
    for (volatile int round = 0; round < 3; round = round + 1) {
        try {
            if (!setjmp(landing))
                sink = work(round);
        } catch (int) {
            sink = twice(sink);
        }
    }
    std::printf("%d\n", sink);
}
