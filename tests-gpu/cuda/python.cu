// An instrumented extension in a PyTorch program, with the static and the shared
// CUDA runtime, whichever of CUDA and gpu-pgo comes first.
//
// REQUIRES: cuda, nvptx, cuda-counters, pytorch
// DEFINE: %{scenario} = bash %S/../Inputs/scenario.sh
// DEFINE: %{build} = %clangxx --offload-arch=%cuda_arch -O2 -fprofile-instr-generate -fPIC
// RUN: %{build} -c %S/Inputs/extension.cu -o extension.o
// RUN: %{build} -shared extension.o -o static.so -L%cuda_lib_path -lcudart_static
// RUN: %{build} -shared extension.o -o shared.so -L%cuda_lib_path -lcudart -Wl,-rpath,%cuda_lib_path

// DEFINE: %{python} = python3 -W ignore %S/Inputs/torch-steps.py
// DEFINE: %{alone} = %run %{python}
// DEFINE: %{under_run} = %run bash %S/Inputs/under-run.sh %{python}

// A launch of 1 block, a graph of 2 that runs three times, and a launch of 8 under the profiler.
// The host's function is called three times.
// DEFINE: %{work} = launch=1 graph=launch=2,collect profile=launch=8,collect
// DEFINE: %{counts} = first=1500,375 '!(sm_*).profraw/enqueue=3'
// RUN: %{scenario} "Static, before CUDA" %{counts} -- %{alone} load=../static.so start %{work}
// RUN: %{scenario} "Shared, before CUDA" %{counts} -- %{alone} load=../shared.so start %{work}
// RUN: %{scenario} "Static, after CUDA" %{counts} -- %{alone} start load=../static.so %{work}
// RUN: %{scenario} "Shared, after CUDA" %{counts} -- %{alone} start load=../shared.so %{work}
// RUN: %{scenario} "Run: static, before" %{counts} -- %{under_run} load=../static.so start %{work}
// RUN: %{scenario} "Run: shared, before" %{counts} -- %{under_run} load=../shared.so start %{work}
// RUN: %{scenario} "Run: static, after" %{counts} -- %{under_run} start load=../static.so %{work}
// RUN: %{scenario} "Run: shared, after" %{counts} -- %{under_run} start load=../shared.so %{work}

// RUN: %{scenario} "Loaded in the middle of a capture" first=600,150 -- \
// RUN:   %{alone} graph=load=../shared.so,launch=2,collect
// RUN: %{scenario} "Loaded while the profiler runs" first=100,25 -- \
// RUN:   %{alone} profile=load=../shared.so,launch=1

// The parent launches 1 block, and its workers 2 and 4.
// REDEFINE: %{counts} = first=700,175 '!(sm_*).profraw/enqueue=3'
// RUN: %{scenario} "Forked workers" %{counts} -- \
// RUN:   %{under_run} load=../shared.so workers=fork,start launch=1
// RUN: %{scenario} "Spawned workers" %{counts} -- \
// RUN:   %{under_run} load=../static.so launch=1 workers=spawn,start,load=../shared.so
