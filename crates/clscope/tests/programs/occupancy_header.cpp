// Prints what CUDA's own occupancy header says for each line of `SM GROUP REGISTERS LOCAL_BYTES`.
// The sizes of each chip come from CUDA's headers too, and a chip that they lack gets no answer.
#include <cstdio>
#include <cuda/__device/arch_traits.h>
#include <cuda_occupancy.h>
#include <exception>

// All that the headers want of the runtime library, and only for an unknown chip.
extern "C" const char *cudaGetErrorString(cudaError_t) { return "error"; }

int main() {
  for (int sm, group, registers, local; std::scanf("%d %d %d %d", &sm, &group, &registers, &local) == 4;) try {
    // The headers lack the sizes of these two, which are those of a sibling.
    const auto chip = cuda::arch_traits_for(cuda::compute_capability{sm == 72 ? 70 : sm == 101 ? 110 : sm});
    cudaOccDeviceProp device;
    device.computeMajor = sm / 10;
    device.computeMinor = sm % 10;
    device.maxThreadsPerBlock = chip.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = chip.max_threads_per_multiprocessor;
    device.regsPerBlock = chip.max_registers_per_block;
    device.regsPerMultiprocessor = chip.max_registers_per_multiprocessor;
    device.warpSize = chip.warp_size;
    device.sharedMemPerBlock = chip.max_shared_memory_per_block;
    device.sharedMemPerMultiprocessor = chip.max_shared_memory_per_multiprocessor;
    device.sharedMemPerBlockOptin = chip.max_shared_memory_per_block_optin;
    device.reservedSharedMemPerBlock = chip.reserved_shared_memory_per_block;
    device.numSms = 1;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = chip.max_threads_per_block;
    kernel.numRegs = registers;
    kernel.numBlockBarriers = 1;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = local;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, group, local)) return 1;
    std::printf("%d %d %d %d %d\n", sm, group, registers, local, result.activeBlocksPerMultiprocessor);
  } catch (const std::exception &) {
  }
}
