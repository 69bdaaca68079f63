# The LLVM plugin: one library for each release of Clang whose headers are installed.
