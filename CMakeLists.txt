cmake_minimum_required(VERSION 3.22)
project(samebits VERSION 0.1.0 LANGUAGES C)

option(SAMEBITS_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(SAMEBITS_FUZZ "Build tests/fuzz with libFuzzer, which needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# The compiler must never change our bits, which rules out contraction.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
add_compile_definitions(_GNU_SOURCE)
include_directories(src)
# What is loaded into the user's process must bring along no library that it does not call.
add_link_options(LINKER:--as-needed)
if(SAMEBITS_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
if(SAMEBITS_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_package(Threads REQUIRED)

# NVIDIA's headers, from a toolkit or from the nvidia-cuda-runtime and nvidia-cuda-crt wheels.
file(GLOB wheel_headers $ENV{VIRTUAL_ENV}/lib/*/site-packages/nvidia/cu13/include)
find_path(SAMEBITS_CUDA_INCLUDE crt/host_defines.h
  HINTS ${wheel_headers} $ENV{CUDA_HOME}/include /usr/local/cuda/include PATH_SUFFIXES nvidia/cu13/include)
if(SAMEBITS_CUDA_INCLUDE)
  set(has_cuda ON)
endif()
option(SAMEBITS_COMMAND "Build the command as well as libsamebits" ${has_cuda})

add_subdirectory(libsamebits/src)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/samebits)
install(DIRECTORY docs examples DESTINATION share/doc/samebits PATTERN __pycache__ EXCLUDE)
if(NOT SAMEBITS_COMMAND)
  message(NOTICE "Only libsamebits will be built. For the command too, set CUDA_HOME to a toolkit of CUDA 13 and pass "
                 "-DSAMEBITS_COMMAND=ON.")
  return()
elseif(NOT SAMEBITS_CUDA_INCLUDE)
  message(FATAL_ERROR "The command needs the headers of CUDA 13. Set CUDA_HOME to a toolkit, or use make, which gets them.")
endif()

message(STATUS "The command needs the packages that docs/installing.md lists; -DSAMEBITS_COMMAND=OFF does without")
enable_language(CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
pkg_check_modules(MPFR REQUIRED IMPORTED_TARGET mpfr)
pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET libzstd)

set(SAMEBITS_REAL_DRIVER libsamebits-driver.so)

pkg_check_modules(CODE_READERS REQUIRED IMPORTED_TARGET libzstd liblz4 libelf libdw)

# The static library sb_<room>, of the C files in and below the current folder but for those that follow EXCEPT.
function(samebits_room room)
  cmake_parse_arguments(PARSE_ARGV 1 room "" "" EXCEPT)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
  list(REMOVE_ITEM sources ${room_EXCEPT} "")
  add_library(sb_${room} STATIC ${sources})
  target_link_libraries(sb_${room} ${room_UNPARSED_ARGUMENTS})
endfunction()

# Each room links only rooms named before it.
foreach(room base isolation arrays report diff comparison ptx semantics ptxas engine frontend transform analysis kernels
             experiments device replay intercept cli)
  add_subdirectory(src/${room})
endforeach()

if(SKBUILD)
  install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${Python_EXECUTABLE}]] -B
    [[${PROJECT_SOURCE_DIR}/tools/bundle_libraries.py]] \"\${CMAKE_INSTALL_PREFIX}\")")
endif()

pkg_check_modules(CMOCKA QUIET cmocka)
option(SAMEBITS_TESTS "Build the C tests" ${CMOCKA_FOUND})
if(SAMEBITS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
