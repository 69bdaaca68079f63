CFLAGS = -O2 -Wall -Werror
CPPFLAGS = -Iinclude

shapes: $(patsubst %.c,%.o,$(wildcard app/*.c)) libshapes.a
	$(CC) $(CFLAGS) -o $@ $^

libshapes.a: lib/areas.o lib/util.o
	$(AR) rcs $@ $^

clean:
	rm -f shapes libshapes.a */*.o
