# cmake -B build -Dcgrn_DIR="$(python -m cgrn config --cmake-dir)" && cmake --build build
cmake_minimum_required(VERSION 3.15)
project(pendulum C)

find_package(cgrn REQUIRED)
add_executable(pendulum pendulum.c)
target_link_libraries(pendulum PRIVATE cgrn::cgrn)
