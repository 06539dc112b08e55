# find_package(GpuPgo) defines:
#
#   gpu_pgo_target(<target> COVERAGE [MCDC] [COUNTERS <mode>] [SAMPLE <n>])
#   gpu_pgo_target(<target> GENERATE [COUNTERS <mode>] [SAMPLE <n>])
#   gpu_pgo_target(<target> USE <profile>)
#
# Each builds the target's host and GPU code through `gpu-pgo cc`, with the matching profile flags.
# Call it for every target that is to be profiled, and for whatever links a profiled static or object library.

if(CMAKE_VERSION VERSION_LESS 3.21)
  message(FATAL_ERROR "GpuPgo needs CMake 3.21 or newer")
endif()

find_program(GPU_PGO_EXECUTABLE gpu-pgo HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
if(NOT GPU_PGO_EXECUTABLE)
  set(GpuPgo_FOUND FALSE)
  set(GpuPgo_NOT_FOUND_MESSAGE "gpu-pgo is not on PATH; set GPU_PGO_EXECUTABLE to it")
  return()
endif()

function(gpu_pgo_target target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "COVERAGE;GENERATE;MCDC" "USE;COUNTERS;SAMPLE" "")
  if(arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "gpu_pgo_target: cannot use ${arg_UNPARSED_ARGUMENTS} ${arg_KEYWORDS_MISSING_VALUES}")
  endif()

  if(arg_COVERAGE AND NOT arg_GENERATE AND NOT arg_USE)
    set(link_flags -fprofile-instr-generate)
    set(compile_flags -fprofile-instr-generate -fcoverage-mapping)
    if(arg_MCDC)
      list(APPEND compile_flags -fcoverage-mcdc)
    endif()
  elseif(arg_GENERATE AND NOT arg_COVERAGE AND NOT arg_USE AND NOT arg_MCDC)
    set(link_flags -fprofile-generate)
    set(compile_flags -fprofile-generate)
  elseif(arg_USE AND NOT arg_COVERAGE AND NOT arg_GENERATE AND NOT arg_MCDC)
    cmake_path(ABSOLUTE_PATH arg_USE NORMALIZE)
    set(link_flags "")
    set(compile_flags "-fprofile-use=${arg_USE}")
    _gpu_pgo_depend_on_profiles(${target} "${arg_USE}")
  else()
    message(FATAL_ERROR "gpu_pgo_target: give ${target} one of COVERAGE [MCDC], GENERATE and USE <profile>")
  endif()

  set(launcher "${GPU_PGO_EXECUTABLE}" cc)
  if(arg_COUNTERS)
    list(APPEND launcher "--counters=${arg_COUNTERS}")
  endif()
  if(arg_SAMPLE)
    list(APPEND launcher "--sample=${arg_SAMPLE}")
  endif()
  foreach(language C CXX HIP CUDA)
    # A launcher that is already there, such as ccache, runs behind ours.
    get_property(existing TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER)
    set_property(TARGET ${target} PROPERTY ${language}_COMPILER_LAUNCHER ${launcher} ${existing})
  endforeach()
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C,CXX,HIP,CUDA>:${compile_flags}>")
  # Make does not notice a change of launcher, but it does notice a change of definitions.
  target_compile_definitions(${target} PRIVATE "GPU_PGO_COUNTING=${arg_COUNTERS}${arg_SAMPLE}")

  get_property(type TARGET ${target} PROPERTY TYPE)
  if(link_flags AND type MATCHES "^(EXECUTABLE|SHARED_LIBRARY|MODULE_LIBRARY)$")
    target_link_options(${target} PRIVATE ${link_flags})
    # HIP_LINKER_LAUNCHER needs CMake 4.1; this property serves every language in every version.
    set_property(TARGET ${target} PROPERTY RULE_LAUNCH_LINK "\"${GPU_PGO_EXECUTABLE}\" cc")
  endif()
endfunction()

# Rebuilds the target when the host's profile or an architecture's changes.
function(_gpu_pgo_depend_on_profiles target profile)
  if(IS_DIRECTORY "${profile}")
    cmake_path(APPEND profile default.profdata)
  endif()
  cmake_path(GET profile PARENT_PATH directory)
  cmake_path(GET profile FILENAME name)
  file(GLOB profiles CONFIGURE_DEPENDS "${directory}/*${name}")
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  get_property(source_directory TARGET ${target} PROPERTY SOURCE_DIR)
  foreach(source IN LISTS sources)
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${source_directory}")
    set_property(SOURCE "${source}" TARGET_DIRECTORY ${target} APPEND PROPERTY OBJECT_DEPENDS ${profiles})
  endforeach()
endfunction()
