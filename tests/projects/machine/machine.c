/* An interpreter with a table of labels, which BOLT 19 cannot move in a shared library. */
long machine_run(const unsigned char *code, long (*call)(long))
{
    static const void *const steps[] = {&&stop, &&add, &&twice, &&out};
    long value = 0;

    goto *steps[*code++];
add:
    value++;
    goto *steps[*code++];
twice:
    value *= 2;
    goto *steps[*code++];
out:
    value = call(value);
    goto *steps[*code++];
stop:
    return value;
}

int machine_accepts(long value)
{
    return value % 7 != 0;
}
