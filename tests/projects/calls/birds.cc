#include "animals.h"

int Named::name() const
{
    return 1;
}

struct Bird : Animal {
    int legs() const override
    {
        return 2;
    }
    int speed() const override
    {
        return 50;
    }
};

const Animal *make_bird()
{
    static const Bird bird{};
    return &bird;
}
