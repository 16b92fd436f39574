# What the tests under `page` need.
