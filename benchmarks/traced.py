"""The workloads under `jax.jit`, which shows what fusion reaches when the whole program is known ahead."""

import statistics
import timeit
from unittest import mock

from .programs import workloads

# The others change arrays in place, or branch on their values.
TRACEABLE = ("black_scholes", "mandelbrot", "nbody", "attention", "layer_norm_gelu", "image_pipeline")


def seconds(name, large):
    import jax

    jax.config.update("jax_enable_x64", True)
    jax.config.update("jax_default_matmul_precision", "highest")
    run = getattr(workloads, name)(jax.numpy.asarray, large)
    with mock.patch.object(workloads, "np", jax.numpy):
        traced = jax.make_jaxpr(run)()
    # The inputs go in as arguments, since the compiler would fold constants into the answer.
    compiled = jax.jit(lambda inputs: jax.core.eval_jaxpr(traced.jaxpr, inputs))
    inputs = list(map(jax.numpy.asarray, traced.consts))
    return statistics.median(timeit.repeat(lambda: jax.block_until_ready(compiled(inputs)), number=1, repeat=8)[1:])
