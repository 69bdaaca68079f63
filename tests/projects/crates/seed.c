unsigned long seed(void)
{
    return 27;
}
