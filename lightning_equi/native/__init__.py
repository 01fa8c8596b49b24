"""CPU kernels compiled by numba. Each has a plain torch twin, which serves every other device."""
