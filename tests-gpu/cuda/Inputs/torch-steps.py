"""A PyTorch program with an instrumented extension. Its arguments are steps, as in steps.h."""

import ctypes
import multiprocessing
import sys

import torch

extension = None


def load(path):
    global extension
    extension = ctypes.CDLL(path)
    extension.enqueue.argtypes = [ctypes.c_int, ctypes.c_void_p]


def start():
    assert torch.ones(1024, device="cuda").sum().item() == 1024


def launch(blocks):
    assert extension.enqueue(int(blocks), torch.cuda.current_stream().cuda_stream) == 0


def collect():
    assert getattr(extension, "__llvm_profile_hip_collect_device_data")() == 0


def graph(steps):
    """Captures the steps beside a kernel of PyTorch's, and runs the graph three times."""
    captured, runs = torch.cuda.CUDAGraph(), torch.zeros(1, device="cuda")
    with torch.cuda.graph(captured):
        runs += 1
        take(steps.split(","))
    for _ in range(3):
        captured.replay()
    assert runs.item() == 3


def profile(steps):
    """The steps must launch once, and the profiler must see that."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        start()
        take(steps.split(","))
        torch.cuda.synchronize()
    assert [event.name for event in profiler.events()].count("first") == 1


def workers(method_and_steps):
    """Two workers take the steps, and then launch 2 and 4 blocks, for which they do not wait."""
    method, *steps = method_and_steps.split(",")
    context = multiprocessing.get_context(method)
    started = [context.Process(target=take, args=([*steps, f"launch={n}"],)) for n in (2, 4)]
    for worker in started:
        worker.start()
    for worker in started:
        worker.join()
        assert worker.exitcode == 0


def take(steps):
    for step in steps:
        name, *value = step.split("=", 1)
        globals()[name](*value)


if __name__ == "__main__":
    take(sys.argv[1:])
