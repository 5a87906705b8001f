"""A DataLoader's next batch is uploaded in a second stream, and nothing waits for it.

PyTorch's allocator of pinned memory happens to ask whether that upload has finished. That is no wait.
"""

import timing
import torch

BATCH, STEPS = 64, 6


def train(wait):
    side, main, weights = torch.cuda.Stream(), torch.cuda.current_stream(), torch.rand(256, device="cuda")
    batches = iter(torch.utils.data.DataLoader(torch.rand(BATCH * (STEPS + 1), 256), BATCH, pin_memory=True))

    def upload():
        batch = next(batches)
        with torch.cuda.stream(side):
            return batch.to("cuda", non_blocking=True)

    upcoming = upload()
    (torch.ones_like(upcoming) * weights).sum()  # This loads the kernels.
    yield
    for _ in range(STEPS):
        if wait:
            main.wait_stream(side)
        batch, upcoming = upcoming, upload()
        batch.record_stream(main)
        (batch * weights).sum()


def faulty():
    return train(wait=False)


def fixed():
    return train(wait=True)


if __name__ == "__main__":
    timing.run(globals(), torch.cuda.synchronize)
