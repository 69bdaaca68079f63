/* A library for host.c. */
static void plug(void (*step)(void))
{
    for (volatile int i = 0; i < 7; i++)
        step();
}

void (*const plug_entry)(void (*)(void)) = plug;
