CFLAGS ?= -O2 -g

gateway: main.o filter.o
	$(CC) $(CFLAGS) $(LDFLAGS) $^ -o $@

main.o filter.o: filter.h

clean:
	rm -f gateway *.o

.PHONY: clean
