"""Launches a kernel through the driver alone, so that a GPU can be checked with no wheel installed."""

import ctypes
import time

STORE_42 = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry store(.param .u64 out) {
    .reg .u64 address;
    ld.param.u64 address, [out];
    st.u32 [address], 42;
    ret;
}
"""
cuda = ctypes.CDLL("libcuda.so.1")


def call(name: str, *arguments: object) -> None:
    status = getattr(cuda, name)(*arguments)
    if status:
        raise SystemExit(f"{name} gives CUDA error {status}")


context, module, kernel, memory = (ctypes.c_void_p() for _ in range(4))
stored, size = ctypes.c_int(), ctypes.c_size_t(4)
call("cuInit", 0)
call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", ctypes.byref(module), STORE_42)
call("cuModuleGetFunction", ctypes.byref(kernel), module, b"store")
call("cuMemAlloc_v2", ctypes.byref(memory), size)
parameters = (ctypes.c_void_p * 1)(ctypes.addressof(memory))
call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
call("cuMemcpyDtoH_v2", ctypes.byref(stored), memory, size)
if stored.value != 42:
    raise SystemExit("the kernel stored nothing")
# For the supervisor to see the context.
time.sleep(0.1)
