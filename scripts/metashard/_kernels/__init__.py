"""The numba kernels. Callers use `native.kernel` and `layout`; only the compiler imports the other modules."""
