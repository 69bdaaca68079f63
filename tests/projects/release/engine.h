typedef long (*operation)(long);

extern operation operations[];

void rare(long x);
void common(long x);
long dispatch(operation apply, long x);
