AC_INIT([shapes], [1])
AM_INIT_AUTOMAKE([foreign subdir-objects])
AC_PROG_CC
LT_INIT
AC_CHECK_FUNC([getpid], [], [AC_MSG_ERROR([a probe failed])])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
