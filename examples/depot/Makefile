# depot-0 has all six problems, and depot-N has the first N fixed.
CFLAGS ?= -O2 -g
STAGES = depot-0 depot-1 depot-2 depot-3 depot-4 depot-5 depot-6

all: $(STAGES) belts.txt

depot-%: depot.c
	$(CC) $(CFLAGS) -DFIXED=$* depot.c -o $@

belts.txt:
	awk 'BEGIN { for (i = 0; i < 256; i++) print "belt-" i, 5 + i * 37 % 91 }' > $@

clean:
	rm -f $(STAGES) belts.txt depot.log

.PHONY: all clean
