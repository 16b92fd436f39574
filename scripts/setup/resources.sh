# The tests under `resources` compare the occupancy models with AMD's compiler and CUDA's headers,
# and give real code objects and PTX to a scripted driver.
install_packages clang-19 lld-19 llvm-19 llvm-spirv-15 clang-15 g++
cuda_wheels="nvidia-cuda-nvcc==13.5.37 nvidia-cuda-crt==13.5.37 nvidia-cuda-nvdisasm==13.5.76
  nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6"
if [[ $(cat target/cuda/installed 2>/dev/null) != "$cuda_wheels" ]]; then
  # shellcheck disable=SC2086
  target/python/bin/pip install --quiet --no-deps --upgrade --target target/cuda $cuda_wheels
  echo "$cuda_wheels" >target/cuda/installed
fi
# Intel's GPU runtime has a mode that needs no GPU. Its ocloc disassembles with a library of libigc-dev.
install_packages intel-opencl-icd libigc-dev
