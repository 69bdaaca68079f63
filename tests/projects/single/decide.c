/* Decisions of several conditions, for MC/DC. Linking it in is enough to run it. */
static volatile int taken;

__attribute__((constructor)) static void decide(void)
{
    for (int i = 0; i < 12; i++)
        if ((i % 2 && i % 3) || (i > 9 && taken))
            taken++;
}
