AM_CPPFLAGS = -I$(srcdir)/include
lib_LTLIBRARIES = libshapes.la
libshapes_la_SOURCES = lib/areas.c lib/util.c
bin_PROGRAMS = shapes
shapes_SOURCES = app/main.c app/util.c
shapes_LDADD = libshapes.la
