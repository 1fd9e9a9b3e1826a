N = 90_000  # Large, and the square of 300.


def show(*values):
    print(*(f"{x:.6e}" if isinstance(x, float) else x for x in values))
