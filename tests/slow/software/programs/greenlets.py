"""Greenlets, which copy slices of the thread's stack out and back, at many depths."""

import threading

from greenlet import getcurrent, greenlet


def descend(depth):
    if depth:
        return sum(map(descend, [depth - 1]))
    return getcurrent().parent.switch(len(bytearray(5000)))


def run_round(sums):
    workers = [greenlet(descend) for _ in range(60)]
    started = sum(worker.switch(depth) for depth, worker in enumerate(workers))
    sums.append(started + sum(worker.switch(1) for worker in workers[::2]))


sums = []
for _ in range(10):
    threads = [threading.Thread(target=run_round, args=(sums,)) for _ in range(2)]
    for thread in threads:
        thread.start()
    run_round(sums)
    for thread in threads:
        thread.join()
print(sum(sums))
