// Both files update the counters of these.
inline int twice(int n)
{
    return 2 * n;
}
inline int fold(int n)
{
    return n % 3 ? twice(n) : twice(n) + twice(1);
}

int step(int n);
