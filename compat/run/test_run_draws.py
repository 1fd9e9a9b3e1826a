"""A script's large random draws are made on the device, and are those that it gets under `python`."""

import pytest
from running import assert_same_text, events, output, python, run, write

SCRIPT = """
    import pickle, numpy as np
    from numpy.random import ranf
    np.random.seed(1)
    rng, n = np.random.default_rng(2), 150_001
    x = ranf(n)
    for drawn in x, np.random.randn(n), np.random.randint(7, size=n), rng.normal(x, x), rng.choice(x, (n, 2)):
        print(drawn.dtype, drawn.shape, drawn.base, isinstance(drawn, np.ndarray), f"{drawn.max():.4f}")
    print(np.random.randn(), np.random.get_state()[2:], pickle.loads(pickle.dumps(rng)).bit_generator.state)
"""


@pytest.mark.parametrize("options", [[], ["--float32"]])
def test_draws_are_numpys_and_are_not_uploaded(tmp_path, options):
    write(tmp_path, script=SCRIPT)
    got = output(run(tmp_path, *options, "--trace", "trace.json", "script.py"))
    expected = output(python(tmp_path, "script.py"))
    assert_same_text(got, expected)
    assert got.splitlines()[-1] == expected.splitlines()[-1]
    assert sum(event["args"]["bytes"] for event in events(tmp_path / "trace.json", "upload")) < 20_000
