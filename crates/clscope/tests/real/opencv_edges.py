"""Finds edges in frames with OpenCV."""

import cv2
import numpy as np

frame = np.random.default_rng(1).integers(0, 256, (600, 800, 3), dtype=np.uint8)
for _ in range(40):
    grey = cv2.cvtColor(cv2.UMat(frame), cv2.COLOR_RGB2GRAY)
    edges = cv2.Sobel(cv2.medianBlur(grey, 3), cv2.CV_16S, 1, 0)
    strong = cv2.threshold(cv2.convertScaleAbs(edges), 80, 1, cv2.THRESH_BINARY)[1].get()
print(strong.sum())
