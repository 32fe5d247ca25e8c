# Builds the example against an installed libpmutrace, as a project of your own would.
cmake_minimum_required(VERSION 3.16)
project(count-records CXX)

find_package(pmutrace 1.1 REQUIRED)
add_executable(count-records main.cpp)
target_compile_features(count-records PRIVATE cxx_std_17)
target_link_libraries(count-records PRIVATE pmutrace::pmutrace)
install(TARGETS count-records)
