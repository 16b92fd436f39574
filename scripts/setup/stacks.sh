# What the tests under `stacks` need.
