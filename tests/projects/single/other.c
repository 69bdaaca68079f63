/* Shares nothing with tally.c but the name of main. */
#include <stdio.h>

int main(int argc, char **argv)
{
    while (--argc > 0)
        puts(argv[argc]);
    return 0;
}
