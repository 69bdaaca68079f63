// Sorts that many zeros, as the benchmark of Kumar's RFC does.
#include <algorithm>
#include <cstdlib>
#include <vector>

int main(int, char **argv)
{
    std::vector<int> numbers(std::atoi(argv[1]));

    __asm__ volatile("" : : "r"(numbers.data()) : "memory");
    std::sort(numbers.begin(), numbers.end());
    return numbers.front();
}
