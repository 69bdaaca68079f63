#include "zoo.h"

namespace
{
// Its second base makes calls go through a thunk.
struct Goat : Named, Fed {
    std::string name() const override
    {
        return "goat";
    }
    long eat(long food) override
    {
        return digest(food) + static_cast<long>(name().size());
    }
};
} // namespace

Fed *adopt()
{
    return new Goat;
}
