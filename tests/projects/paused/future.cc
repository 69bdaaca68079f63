// A thread that the standard library starts through many frames of its own.
#include "work.h"

#include <future>

int main()
{
    std::async(std::launch::async, spin, 0.5).wait();
}
