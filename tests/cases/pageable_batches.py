"""A loop whose batches lie in ordinary host memory. Usage: pageable_batches.py torch|cupy"""

import importlib
import sys

SIDE, BATCHES = 2048, 16
library = importlib.import_module(sys.argv[1])

if sys.argv[1] == "torch":
    batches = [library.rand(SIDE, SIDE) for _ in range(BATCHES)]
    weights = library.rand(SIDE, SIDE, device="cuda")
    total = sum((batch.to("cuda", non_blocking=True) @ weights).relu().sum() for batch in batches)
else:
    batches = [importlib.import_module("numpy").ones((SIDE, SIDE), "float32") for _ in range(BATCHES)]
    weights, on_card = library.ones((SIDE, SIDE), "float32"), library.empty((SIDE, SIDE), "float32")
    for batch in batches:
        on_card.set(batch, stream=library.cuda.get_current_stream())
        total = (on_card @ weights)[0, 0]
print(float(total))
