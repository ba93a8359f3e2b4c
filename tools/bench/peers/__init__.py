"""The benchmark's workloads in NumPy, CuPy, PyTorch and JAX. `python -m peers` measures one of them."""

CPU_PEERS = ("NumPy", "torch.compile", "JAX")
# JAX never returns device memory, so it is timed first and has exited before the eager peers need theirs.
GPU_PEERS = ("JAX", "torch.compile", "PyTorch", "CuPy")
# These call the vendor's BLAS, sort, FFT and solvers as they are. Only JAX calls its tridiagonal solver.
VENDOR_PEERS = ("NumPy", "PyTorch", "CuPy", "JAX")
# These run the suites of statements and of programs.
COMPILERS = ("JAX", "torch.compile")
# These run the suite of gradients.
GRADIENT_PEERS = ("JAX",)
# These run the suite of functions.
FUNCTION_PEERS = ("NumPy", "torch.compile")

# A worker names each row as it starts to check it, then prints this line, and waits for one before timing.
READY = "ready"
