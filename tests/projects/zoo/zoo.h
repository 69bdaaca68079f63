#include <string>

struct Named {
    virtual ~Named() = default;
    virtual std::string name() const = 0;
};

struct Fed {
    virtual ~Fed() = default;
    virtual long eat(long food) = 0;
};

Fed *adopt();

// Clang says nothing when an inline function no longer matches its counts.
__attribute__((noinline)) inline long digest(long food)
{
    long bites = 0;

    for (; food > 1; bites++) {
        food = food % 2 ? 3 * food + 1 : food / 2;
#ifdef EDITED
        if (food == 1234567)
            throw bites;
#endif
    }
    return bites;
}
