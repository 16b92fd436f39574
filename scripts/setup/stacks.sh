# The tests of stacks build a C++ program, and move debug information into a separate file.
install_packages g++ opencl-clhpp-headers binutils
