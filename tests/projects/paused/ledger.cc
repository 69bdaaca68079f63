// C++ names, and costs that are scattered over the standard library.
#include "work.h"

#include <map>
#include <string>

namespace books
{
struct Ledger {
    std::map<std::string, long> totals;

    APART void post(const std::string &account, long amount);
};

void Ledger::post(const std::string &account, long amount)
{
    totals[account + std::to_string(amount % 5000)] += amount;
    if (totals.size() > 4000)
        totals.clear();
    STAY(&account);
}
} // namespace books

int main()
{
    books::Ledger ledger;
    const std::string account(30, 'x');
    auto post_many = [&]() APART {
        for (long amount = 0; amount < 10000; amount++)
            ledger.post(account, amount);
    };

    for (double end = now() + 1; now() < end;)
        post_many();
}
