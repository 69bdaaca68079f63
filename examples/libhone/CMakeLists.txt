cmake_minimum_required(VERSION 3.18)
project(hottest LANGUAGES C)

find_package(hone 0.2 REQUIRED)

add_executable(hottest hottest.c)
target_link_libraries(hottest PRIVATE hone::hone)

add_executable(hottest-static hottest.c)
target_link_libraries(hottest-static PRIVATE hone::static)
