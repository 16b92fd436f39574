"""Counts blobs in images with clEsperanto."""

import numpy as np
import pyclesperanto as cle

image = np.random.default_rng(1).random((256, 256), dtype=np.float32)
for _ in range(10):
    smooth = cle.gaussian_blur(image, sigma_x=3, sigma_y=3)
    labels = cle.connected_component_labeling(cle.threshold_otsu(smooth))
print(labels.max())
