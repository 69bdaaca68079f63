// farm DOGS PUPPIES CATS BIRDS FISH: each number is of thousands of calls.
#include "animals.h"

#include <cstdio>
#include <cstdlib>

#define SITE extern "C" __attribute__((noinline)) int

// Its second base needs thunks.
struct Dog : Named, Animal {
    int legs() const override
    {
        return 4;
    }
    int speed() const override
    {
        return 30;
    }
    int age() const override
    {
        return 77;
    }
};

// It has the same targets.
struct Puppy : Dog {
};

struct Pet : virtual Animal {
    int lives = 9;
};

struct Cat : Pet {
    int legs() const override
    {
        return lives - 5;
    }
    int speed() const override
    {
        return 40;
    }
};

namespace
{
struct Fish : Animal {
    int legs() const override
    {
        return 0;
    }
    int speed() const override
    {
        return 7;
    }
};
} // namespace

struct Farmer {
    virtual int wage() const
    {
        return 3;
    }
};

SITE count_legs(const Animal *animal)
{
    return animal->legs() + 1;
}
SITE race(const Animal *animal)
{
    return animal->speed() + 1;
}
SITE pay(const Farmer *farmer)
{
    return farmer->wage() + 1;
}
// MORE

int main(int argc, char **argv)
{
    static Dog dog;
    static Puppy puppy;
    static Cat cat;
    static Fish fish;
    static Farmer farmer;
    const Animal *animals[] = {&dog, &puppy, &cat, make_bird(), &fish};
    long sum = 0;

    for (int kind = 0; kind + 1 < argc; kind++)
        for (int i = 1000 * std::atoi(argv[kind + 1]); i; i--)
            sum += count_legs(animals[kind]) + race(animals[3]) + pay(&farmer);
    std::printf("%ld\n", sum);
}
