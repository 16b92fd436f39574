"""Sums the spectra of signals with Reikna."""

import numpy as np
from reikna.algorithms import Reduce, predicate_sum
from reikna.cluda import ocl_api
from reikna.fft import FFT

thread = ocl_api().Thread.create(interactive=False)
signals = thread.to_device(np.ones((64, 4096), np.complex64))
spectra = thread.empty_like(signals)
transform = FFT(signals, axes=(1,)).compile(thread)
total = Reduce(signals, predicate_sum(np.complex64)).compile(thread)
result = thread.empty_like(total.parameter.output)
for _ in range(60):
    transform(spectra, signals)
    total(result, spectra)
    value = result.get()
print(value)
