// What a program of another's making loads, such as Python.
#define KERNEL first
#include "kernel.h"

// Does not wait.
extern "C" int enqueue(int blocks, cudaStream_t stream) {
  first<<<blocks, 100, 0, stream>>>();
  return cudaGetLastError();
}

// The same as a graph with one node, which no launch has put there.
extern "C" int enqueue_node(int blocks, cudaStream_t stream) {
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t runnable;
  cudaKernelNodeParams launch = {reinterpret_cast<void *>(first), dim3(blocks), dim3(100)};
  return cudaGraphCreate(&graph, 0) || cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch) ||
         cudaGraphInstantiate(&runnable, graph) || cudaGraphLaunch(runnable, stream);
}
