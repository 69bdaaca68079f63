#include "zoo.h"

#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

int main()
{
    std::unique_ptr<Fed> animal(adopt());
    std::vector<std::string> meals;

    for (long food = 1; food < 500; food++)
        meals.push_back(std::to_string(animal->eat(food) + digest(food + 1)));
    std::sort(meals.begin(), meals.end(), [](const auto &a, const auto &b) { return a > b; });
    std::puts(meals.front().c_str());
    return 0;
}
