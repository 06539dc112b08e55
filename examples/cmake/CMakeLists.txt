# A HIP library and its test, with coverage of the GPU code. docs/wrapper.md has the commands.
cmake_minimum_required(VERSION 3.21)
project(collatz LANGUAGES CXX HIP)

add_library(collatz SHARED collatz.hip)
add_executable(collatz_test collatz_test.cpp)
target_link_libraries(collatz_test PRIVATE collatz)

enable_testing()
add_test(NAME collatz COMMAND collatz_test)

option(COVERAGE "Count what the library's host and GPU code runs" OFF)
if(COVERAGE)
  find_package(GpuPgo REQUIRED)
  gpu_pgo_target(collatz COVERAGE)
endif()
