# Adds the calls of device.h to library_objects. Their kernels are embedded as PTX, which the driver compiles for the
# card at hand, and which samebits's engine can run.
set(device ${CMAKE_CURRENT_LIST_DIR})
target_sources(library_objects PRIVATE ${device}/apply.c ${device}/layout.c ${device}/scatter.c ${device}/totals.c)

# From a toolkit, or from NVIDIA's wheels.
file(GLOB wheels $ENV{VIRTUAL_ENV}/lib/*/site-packages/nvidia/cu13)
find_program(SAMEBITS_NVCC nvcc HINTS ${wheels} PATHS $ENV{CUDA_HOME} /usr/local/cuda PATH_SUFFIXES bin nvidia/cu13/bin)
execute_process(COMMAND ${SAMEBITS_NVCC} --version OUTPUT_VARIABLE nvcc_version)
if(nvcc_version MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
  set(has_nvcc ON)
  file(REAL_PATH ${SAMEBITS_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH toolkit)
  find_path(SAMEBITS_DRIVER_INCLUDE cuda.h HINTS ${toolkit}/.. $ENV{CUDA_HOME} ${wheels} /usr/local/cuda
    PATH_SUFFIXES include nvidia/cu13/include)
endif()
if(NOT has_nvcc OR NOT SAMEBITS_DRIVER_INCLUDE)
  message(STATUS "No nvcc 12 or later, or no cuda.h: libsamebits will refuse arrays in a GPU's memory")
  target_sources(library_objects PRIVATE ${device}/call_without_cuda.c)
  return()
endif()

file(GLOB kernels CONFIGURE_DEPENDS ${device}/*.cu)
set(ptx_folder ${CMAKE_CURRENT_BINARY_DIR}/device)
file(MAKE_DIRECTORY ${ptx_folder})
foreach(source ${kernels})
  cmake_path(GET source STEM name)
  set(ptx ${ptx_folder}/${name}.ptx)
  # A driver refuses PTX that claims a later version than its own, and but for a hint these need only CUDA 12.0's.
  # The comment tells `samebits run --as cpu --on gpu` that they are to stay as they are.
  add_custom_command(OUTPUT ${ptx} DEPENDS ${source} DEPFILE ${ptx}.d VERBATIM
    COMMAND ${SAMEBITS_NVCC} -ptx -arch=compute_75 -std=c++17 -allow-unsupported-compiler -I${headers}
            -MD -MF ${ptx}.d -o ${ptx} ${source}
    COMMAND sed -i -e "s|^\\.version .*|.version 8.0 // libsamebits|" -e "/pragma .used_bytes_mask/d" ${ptx})
  list(APPEND embedded ${ptx})
endforeach()
target_sources(library_objects PRIVATE ${device}/call.c ${embedded})
set_source_files_properties(${device}/call.c PROPERTIES OBJECT_DEPENDS "${embedded}"
  COMPILE_DEFINITIONS SB_PTX_FOLDER="${ptx_folder}" COMPILE_OPTIONS "-isystem;${SAMEBITS_DRIVER_INCLUDE}")
