// Calls through the C++ binding. A test finds a line by the word in the comment that ends it.
#define CL_HPP_TARGET_OPENCL_VERSION 300
#include <CL/opencl.hpp>

namespace physics {
template <typename T> struct Solver {
  cl::CommandQueue queue{cl::Context::getDefault(), cl::Device::getDefault()};
  cl::Buffer field{CL_MEM_READ_WRITE, 4096};

  __attribute__((noinline)) bool step(T value) {
    return queue.enqueueFillBuffer(field, value, 0, 4096) == CL_SUCCESS; // step
  }
};
} // namespace physics

int main() {
  physics::Solver<float> solver;
  bool stepped = solver.step(1); // main
  return solver.queue.finish() != CL_SUCCESS || !stepped;
}
