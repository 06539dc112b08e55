// Modules and libraries that a program loads itself, from a cubin or from PTX,
// are drained before they or their context go.
//
// REQUIRES: cuda, nvptx, cuda-counters
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{device} = %clangxx --offload-arch=%cuda_arch --offload-device-only -O1 \
// DEFINE:   -fprofile-instr-generate -fcoverage-mapping
// RUN: %{device} -c %s -o work.cubin
// RUN: %{device} -S %s -o work.ptx
// RUN: clang++ --offload-arch=%cuda_arch --offload-device-only -c %s -o plain.cubin
// RUN: %clangxx -fprofile-instr-generate -I%cuda_lib_path/../include %S/Inputs/driver-steps.cpp \
// RUN:   -o %t -L%cuda_lib_path/stubs -lcuda

// RUN: %{scenario} "A module that is never unloaded" \
// RUN:   work=100,25 -- %run %t device=0 module=../work.cubin launch=1
// RUN: %{scenario} "Modules are loaded and unloaded" \
// RUN:   work=700,175 -- %run %t device=0 module=../work.cubin launch=1 unload_module \
// RUN:   module_from_memory=../work.cubin launch=2 collect launch=4 unload_module_by_name _exit
// RUN: %if !stand-in %{ %{scenario} "A module in PTX" \
// RUN:   work=100,25 -- %run %t device=0 module_from_memory=../work.ptx launch=1 unload_module _exit %}
// RUN: %{scenario} "A module goes with its context" \
// RUN:   work=700,175 -- %run %t create_context module=../work.cubin launch=1 destroy_context \
// RUN:   device=0 module=../work.cubin launch=2 release_device \
// RUN:   device=0 module=../work.cubin launch=4 reset_device collect _exit
// RUN: %{scenario} "A release that is not the last" \
// RUN:   work=300,75 -- %run %t device=0 device=0 module=../work.cubin launch=1 release_device launch=2
// RUN: %{scenario} "A library in two contexts" \
// RUN:   work=700,175 -- %run %t device=0 library=../work.cubin launch=1 create_context launch=2 \
// RUN:   collect launch=4 unload_library _exit
// RUN: %{scenario} "A library is not loaded into a context that never took its module" \
// RUN:   work=100,25 -- %run %t device=0 library_only=../work.cubin library_module launch=1 \
// RUN:   create_context collect_changes_nothing
// RUN: %{scenario} "A library that the program never used is not loaded" \
// RUN:   work=100,25 -- %run %t device=0 library=../work.cubin launch=1 library_only=../work.cubin collect_changes_nothing
// RUN: %{scenario} "A library's kernel that never ran in a context" \
// RUN:   work=100,25 files=1 -- %run %t device=0 library=../work.cubin launch=1 create_context \
// RUN:   collect_changes_nothing
// RUN: %{scenario} "A collect finds a library's kernel however it was launched" \
// RUN:   work=700,175 -- %run %t device=0 library=../work.cubin launch=1 create_context stream \
// RUN:   launch_configured=2 collect create_context stream launch_node=4 collect _exit
// RUN: %{scenario} "A context goes when it is detached for the last time" \
// RUN:   work=300,75 -- %run %t create_context attach_context module=../work.cubin launch=1 \
// RUN:   detach_context launch=2 detach_context _exit
// RUN: %{scenario} "A green context holds the last reference to the primary one" \
// RUN:   work=300,75 -- %run %t device=0 green release_device module=../work.cubin launch=1 \
// RUN:   linger launch=2 destroy_green no_context=0 _exit
// RUN: %{scenario} "A library runs in a green context and in the primary one" \
// RUN:   work=700,175 files=1 -- %run %t green library=../work.cubin launch=1 collect launch=2 \
// RUN:   device=0 destroy_green stream launch=4 collect _exit

// A collect spares a capture, and waits for kernels again once that is over.
// DEFINE: %{start} = %run %t device=0 module=../work.cubin stream launch=1
// DEFINE: %{waits} = linger launch=2 collect _exit
// RUN: %{scenario} "A capture" work=300,75 -- %{start} capture collect end_capture %{waits}
// RUN: %{scenario} "A capture into a graph" \
// RUN:   work=300,75 -- %{start} capture_to_graph collect end_capture %{waits}
// RUN: %{scenario} "A capture ends with its stream" \
// RUN:   work=300,75 -- %{start} capture destroy_stream stream %{waits}
// RUN: %{scenario} "A capture ends with its green context" \
// RUN:   work=300,75 -- %{start} green capture destroy_green device=0 stream %{waits}
// RUN: %if stand-in %{ %{scenario} "A graph is captured again" \
// RUN:   work=300,75 -- %{start} call=cuStreamBeginRecaptureToGraph collect end_capture %{waits} %}
// RUN: %if stand-in %{ %{scenario} "A capture for a graphics command list" work=300,75 -- \
// RUN:   %{start} call=cuStreamBeginCaptureToCig collect call=cuStreamEndCaptureToCig %{waits} %}

// RUN: %if multi-device %{ %{scenario} "Two devices, of which one has no context at first" \
// RUN:   work=700,175 files=1 -- %run %t device=0 library=../work.cubin launch=1 collect no_context=1 \
// RUN:   device=1 collect launch=2 reset_device device=0 launch=4 collect no_context=1 %}
// RUN: %{scenario} "Code that is not instrumented" \
// RUN:   files=0 -- %run %t device=0 module=../plain.cubin launch=1 library=../plain.cubin launch=1

#include "Inputs/kernel.h"
#include "Inputs/linger.h"

// Makes it plain from outside whether the image is loaded.
__device__ char ballast[256 << 20];
