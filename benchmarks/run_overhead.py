"""What `vkarray run` adds to scalar code and element loops. Run it both ways, and compare the columns:

python benchmarks/run_overhead.py
vkarray run benchmarks/run_overhead.py
"""

import time

import numpy as np

CALLS = 20_000

small, matrix, rng = np.arange(3.0), np.eye(3), np.random.default_rng(0)
line, points = np.zeros(1_000_000), np.zeros((100_000, 3))


def write_element(i):
    line[i] = 1.0


def update_row(i):
    points[i] += 0.5 * points[i - 1]


STATEMENTS = {
    "small * small": lambda i: small * small,
    "np.sqrt(2.0)": lambda i: np.sqrt(2.0),
    "np.sum(small)": lambda i: np.sum(small),
    "np.zeros(3)": lambda i: np.zeros(3),
    "np.array([1.0, 2.0])": lambda i: np.array([1.0, 2.0]),
    "np.concatenate([small, small])": lambda i: np.concatenate([small, small]),
    "np.dot(small, small)": lambda i: np.dot(small, small),
    "matrix @ small": lambda i: matrix @ small,
    "small[:, None] * small": lambda i: small[:, None] * small,
    "rng.random()": lambda i: rng.random(),
    "line[i]": lambda i: line[i],
    "line[i] = 1.0": write_element,
    "points[i] += 0.5 * points[i - 1]": update_row,
}


def microseconds(statement):
    start = time.thread_time()
    for i in range(CALLS):
        statement(i)
    return (time.thread_time() - start) / CALLS * 1e6


if __name__ == "__main__":
    for text, statement in STATEMENTS.items():
        print(f"{text:34}{min(microseconds(statement) for _ in range(5)):7.2f} us")
