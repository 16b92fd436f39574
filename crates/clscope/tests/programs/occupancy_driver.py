"""Prints lines of `SM GROUP REGISTERS LOCAL_BYTES GROUPS`, as NVIDIA's driver answers them."""

import random
from ctypes import CDLL, byref, c_int, c_size_t, c_void_p

VALUES = 260
MAJOR, MINOR, MOST_SHARED = 75, 76, 97
STATIC_SHARED, REGISTERS, MOST_DYNAMIC_SHARED = 1, 4, 8


def ptx(values: int, static_bytes: int) -> bytes:
    """A kernel that keeps `values` numbers alive at once."""
    loads = "".join(f"ld.volatile.global.u32 %r{i}, [%p+{4 * i}];\n" for i in range(values))
    stores = "".join(f"st.volatile.global.u32 [%p+{4 * i}], %r{i};\n" for i in range(values))
    shared = f".shared .align 4 .b8 tile[{static_bytes}];\nst.volatile.shared.u32 [tile], %r0;\n"
    return (
        ".version 6.3\n.target sm_50\n.address_size 64\n.visible .entry k(.param .u64 data) {\n"
        f".reg .b32 %r<{values}>;\n.reg .b64 %p;\nld.param.u64 %p, [data];\n"
        f"{loads}{shared if static_bytes else ''}bar.sync 0;\n{stores}ret;\n}}\n"
    ).encode()


def main() -> None:
    cuda, chance = CDLL("libcuda.so.1"), random.Random(1)

    def call(name: str, *arguments: object) -> None:
        status = getattr(cuda, name)(*arguments)
        assert status == 0, f"{name} failed with {status}"

    def ask(name: str, *arguments: object) -> int:
        answer = c_int()
        call(name, byref(answer), *arguments)
        return answer.value

    call("cuInit", 0)
    device, context = ask("cuDeviceGet", 0), c_void_p()
    call("cuDevicePrimaryCtxRetain", byref(context), device)
    call("cuCtxSetCurrent", context)
    major, minor, most = (ask("cuDeviceGetAttribute", n, device) for n in (MAJOR, MINOR, MOST_SHARED))
    for values in [1, 14, 26, 30, 37, 45, 58, 66, 75, 90, 107, 123, 150, 170, 215, VALUES]:
        module, kernel = c_void_p(), c_void_p()
        call("cuModuleLoadData", byref(module), ptx(values, chance.choice([0, 0, 100, 7040])))
        call("cuModuleGetFunction", byref(kernel), module, b"k")
        registers, static = (ask("cuFuncGetAttribute", n, kernel) for n in (REGISTERS, STATIC_SHARED))
        call("cuFuncSetAttribute", kernel, MOST_DYNAMIC_SHARED, most - static)
        for _ in range(64):
            group = chance.choice([chance.randint(1, 1024), 2 ** chance.randint(5, 10), chance.randint(1, 128)])
            dynamic = chance.randint(0, chance.choice([0, 8192, 49152, most - static]))
            groups = ask("cuOccupancyMaxActiveBlocksPerMultiprocessor", kernel, group, c_size_t(dynamic))
            print(10 * major + minor, group, registers, static + dynamic, groups)


if __name__ == "__main__":
    main()
