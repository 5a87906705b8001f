"""Two processes use the GPU. One has a fault, and the other ends without waiting for its last kernels."""

import multiprocessing

import torch


def upload_pageable():
    batches = [torch.rand(2048, 2048) for _ in range(16)]
    print(sum(batch.to("cuda").sum() for batch in batches).item())


def leave_early():
    weights = torch.rand(8192, 8192, device="cuda")
    for _ in range(200):
        weights @ weights


if __name__ == "__main__":
    workers = [multiprocessing.get_context("spawn").Process(target=work) for work in (upload_pageable, leave_early)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
