"""A numpy script. With --tracemalloc, it prints the line that held the most at its peak."""

import sys
import tracemalloc

import numpy as np


def load(rows):
    return np.ones((rows, 500))


def distances(points):
    products = points @ points.T
    return float(at_peak(products).max())


def at_peak(value):
    if tracemalloc.is_tracing():
        top = tracemalloc.take_snapshot().statistics("lineno")[0]
        print(top.traceback[0].lineno, top.size)
    return value


if "--tracemalloc" in sys.argv:
    tracemalloc.start()
for rows in (300, 1800, 600):
    distances(load(rows)[:, :20])
