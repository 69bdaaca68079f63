/* Has the file name and the function name of lib/util.c. */
__attribute__((noinline)) static long helper(long value)
{
    while (value % 3 == 0 && value)
        value /= 3;
    return value;
}

long reduce(long value)
{
    return helper(value) - 1;
}
