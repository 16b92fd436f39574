# The tests of stacks build a C++ program, move debug information to a file, and embed Python.
# Those of ranks start them with MPICH's launcher.
install_packages g++ opencl-clhpp-headers binutils xz-utils libpython3-dev mpich

# Python's frames are laid out anew in each version, and Debian has only one.
if command -v micromamba >/dev/null; then
  other_pythons=()
  for version in 3.9 3.10 3.12 3.13 3.14 3.15; do
    prefix=$PWD/target/pythons/$version
    [[ -x $prefix/bin/python ]] ||
      micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge --no-deps "python=$version"
    other_pythons+=("$prefix/bin/python")
  done
  TEST_OTHER_PYTHONS=$(IFS=: && echo "${other_pythons[*]}")
  export TEST_OTHER_PYTHONS
else
  echo "Without micromamba, Python's stacks are tested on the system's version only" >&2
fi
