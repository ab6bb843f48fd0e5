cmake_minimum_required(VERSION 3.16)
project(wavesmith_examples C CXX)
set(CMAKE_C_STANDARD 99)
set(CMAKE_CXX_STANDARD 17)

find_package(wavesmith 0.1 REQUIRED)

add_executable(compile compile.c)
target_link_libraries(compile PRIVATE wavesmith::wavesmith)

add_executable(specialize specialize.cpp)
target_link_libraries(specialize PRIVATE wavesmith::static)
