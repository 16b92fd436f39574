# What the tests under `export` need.
