"""Finds a largest eigenvalue with dpnp, which is built on SYCL."""

import dpnp

matrix = dpnp.linspace(0, 1, 200 * 200, dtype="f4").reshape(200, 200)
vector = dpnp.ones(200, dtype="f4")
for _ in range(150):
    vector = (matrix * vector).sum(axis=1)
    largest = float(vector.max())
    vector = vector / largest
print(largest)
