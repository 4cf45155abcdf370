import multiprocessing


def digits(count):
    return len("".join(str(number) for number in range(count)))


if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        pool = multiprocessing.get_context(method).Pool(2)
        print(method, sum(pool.map(digits, range(0, 200_000, 5_000))))
        pool.close()
        pool.join()
