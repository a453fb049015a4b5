# Makes a context from two functions, the second time on a thread and inside a generator. It needs no package.
import ctypes
import threading
from typing import Iterator

cl = ctypes.CDLL("libOpenCL.so.1")


def make() -> None:
    platform, device = ctypes.c_void_p(), ctypes.c_void_p()
    cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    cl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
    cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None)


def größe() -> Iterator[None]:
    yield make()


def worker() -> None:
    list(größe())


make()
thread = threading.Thread(target=worker)
thread.start()
thread.join()
