#include <cstdio>
#include <stdexcept>

extern "C" long machine_run(const unsigned char *code, long (*call)(long));
extern "C" int machine_accepts(long value);

static long round_number;

static long check(long value)
{
    if (!machine_accepts(value + round_number))
        throw std::range_error("refused");
    return value + round_number;
}

int main()
{
    const unsigned char code[] = {1, 2, 1, 3, 2, 0};
    long sum = 0;

    for (; round_number < 1000; round_number++) {
        try {
            sum += machine_run(code, check);
        } catch (const std::range_error &) {
            sum--;
        }
    }
    std::printf("%ld\n", sum);
}
