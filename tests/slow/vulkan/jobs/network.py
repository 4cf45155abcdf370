"""Runs a small network on ncnn's Vulkan backend five times, and prints a digest of the results."""

import hashlib
import tempfile
from pathlib import Path

import ncnn
import numpy as np

LAYERS = """7767517
5 5
Input image 0 1 image
Convolution first 1 1 image a 0=8 1=3 6=216 9=1
Pooling pool 1 1 a b 0=0 1=2 2=2
Convolution second 1 1 b c 0=4 1=1 6=32
Softmax scores 1 1 c scores 0=0 1=1
"""
FLOAT32_TAG = bytes(4)

random = np.random.default_rng(1)
network = ncnn.Net()
network.opt.use_vulkan_compute = True
network.set_vulkan_device(0)
with tempfile.TemporaryDirectory() as folder:
    weights = (random.standard_normal(count, np.float32).tobytes() for count in (216, 32))
    Path(folder, "layers").write_text(LAYERS)
    Path(folder, "weights").write_bytes(b"".join(FLOAT32_TAG + each for each in weights))
    assert network.load_param(f"{folder}/layers") == 0
    assert network.load_model(f"{folder}/weights") == 0

digest = hashlib.sha256()
for _ in range(5):
    image = random.random((3, 64, 64), np.float32)
    with network.create_extractor() as extractor:
        extractor.input("image", ncnn.Mat(image))
        status, scores = extractor.extract("scores")
        assert status == 0
        digest.update(np.array(scores).tobytes())
print(digest.hexdigest())
network.clear()
