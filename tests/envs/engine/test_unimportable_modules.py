import os
import subprocess
import sys

# As under exec or runpy, the helper's module has a name that cannot be imported.
PROGRAM = """
from parlour.envs.engine.jit import jit, kernel

names = {"__name__": "not_importable", "jit": jit}
exec("@jit\\ndef double(number): return 2 * number", names)
double = names["double"]
print(kernel(lambda number: double(number))(21))
"""


def test_a_cached_kernel_loads_although_its_helpers_module_cannot_be_imported(tmp_path):
    command, settings = [sys.executable, "-c", PROGRAM], os.environ | {"NUMBA_CACHE_DIR": tmp_path}
    cold, warm = (subprocess.run(command, env=settings, capture_output=True) for _ in range(2))
    assert (cold.stdout, warm.stdout) == (b"42\n", b"42\n"), warm.stderr
    assert b"compiling" in cold.stderr
    assert b"compiling" not in warm.stderr
