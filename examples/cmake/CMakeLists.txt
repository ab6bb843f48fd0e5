# An ordinary HIP project: nothing in it knows of Wavesmith. See docs/cmake.md.
cmake_minimum_required(VERSION 3.21)
project(statistics LANGUAGES HIP)

add_executable(statistics kernels.hip main.hip)
target_compile_features(statistics PRIVATE hip_std_17)
target_compile_options(statistics PRIVATE -Wall -Wextra)
