// Exceptions through long loops, virtual calls, inline functions, a coroutine and threads.
#include <algorithm>
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <vector>

namespace
{

struct Guard {
    unsigned &unwound;
    ~Guard()
    {
        unwound++;
    }
};

struct Shape {
    virtual ~Shape() = default;
    virtual unsigned measure(unsigned by) const = 0;
};

struct Square : Shape {
    unsigned measure(unsigned by) const override
    {
        return by * by;
    }
};

struct Brittle : Shape {
    unsigned measure(unsigned by) const override
    {
        if (by % 97 == 0)
            throw std::runtime_error(std::to_string(by));
        return by;
    }
};

unsigned throw_through_loops(unsigned rounds)
{
    std::vector<std::unique_ptr<Shape>> shapes;
    unsigned sum = 0, unwound = 0;

    shapes.push_back(std::make_unique<Square>());
    shapes.push_back(std::make_unique<Brittle>());
    for (unsigned i = 0; i < rounds;) {
        unsigned carried = shapes[0]->measure(sum);

        try {
            Guard guard{unwound};

            while (i < rounds) {
                i++;
                sum += shapes[i % 3 == 0]->measure(i) ^ carried;
            }
        } catch (const std::runtime_error &error) {
            sum += std::string(error.what()).size() + carried;
        }
    }
    return sum + unwound;
}

unsigned sort_words(unsigned rounds)
{
    std::vector<std::string> words;

    for (unsigned i = 0; i < rounds / 8 + 1; i++)
        words.push_back(std::to_string(i * 2654435761U));
    std::sort(words.begin(), words.end());
    return std::stoul(words[words.size() / 2]);
}

struct Counter {
    struct promise_type {
        unsigned value;

        Counter get_return_object()
        {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_always initial_suspend()
        {
            return {};
        }
        std::suspend_always final_suspend() noexcept
        {
            return {};
        }
        std::suspend_always yield_value(unsigned next)
        {
            value = next;
            return {};
        }
        void unhandled_exception()
        {
        }
    };

    std::coroutine_handle<promise_type> handle;
};

Counter count_by_threes()
{
    for (unsigned value = 0;; value += 3)
        co_yield value;
}

__attribute__((noinline)) unsigned resume(unsigned rounds)
{
    Counter counter = count_by_threes();
    unsigned sum = 0;

    for (unsigned i = 0; i < rounds; i++) {
        counter.handle.resume();
        sum += counter.handle.promise().value;
    }
    counter.handle.destroy();
    return sum;
}

} // namespace

// objects ROUNDS THREADS
int main(int argc, char **argv)
{
    unsigned rounds = argc > 1 ? std::strtoul(argv[1], nullptr, 10) : 1000;
    std::vector<unsigned> sums(argc > 2 ? std::strtoul(argv[2], nullptr, 10) : 0);
    std::vector<std::thread> threads;

    for (unsigned &sum : sums)
        threads.emplace_back([&sum, rounds] { sum = throw_through_loops(rounds); });
    std::printf("%u %u %u\n", throw_through_loops(rounds), sort_words(rounds), resume(rounds));
    for (size_t i = 0; i < threads.size(); i++) {
        threads[i].join();
        std::printf("%u\n", sums[i]);
    }
}
