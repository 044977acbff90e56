# A user's project, built against an installed samebits.
cmake_minimum_required(VERSION 3.22)
project(user C Fortran)
find_package(samebits 0.1 REQUIRED)

add_executable(shared total.c)
target_link_libraries(shared samebits::samebits)
add_executable(static total.c)
target_link_libraries(static samebits::static)
add_executable(fortran total.f90)
target_link_libraries(fortran samebits::fortran)
