import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import pytest


@pytest.fixture(scope="session")
def with_array_api():
    """Calls a function in a process that has SCIPY_ARRAY_API=1.

    SciPy reads the variable once, on import, and every other test wants SciPy as it is by default.
    """
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn) as process:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SCIPY_ARRAY_API", "1")
            process.submit(int).result()  # The first job starts the process.
        yield lambda function, *arguments: process.submit(function, *arguments).result()
