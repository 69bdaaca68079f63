CFLAGS = -O2 -Wall

wordfreq: main.o source.o table.o
	$(CC) $(CFLAGS) -o $@ $^

main.o source.o table.o: wordfreq.h

clean:
	rm -f wordfreq *.o

.PHONY: clean
