"""A stand-in for NVIDIA's driver, which runs the kernel's own entry on the CPU."""

import contextlib
import ctypes
import functools
from types import SimpleNamespace

import llvmlite.binding as llvm
import pytest

from parlour import envs
from parlour.training import TensorBatch
from parlour.training.tensors import ptx

_C_TYPES = {"i64": ctypes.c_int64, "ptr": ctypes.c_void_p, "double": ctypes.c_double}


@functools.cache
def compiled(game):
    """One compilation in a child process serves every test of the game's rule set."""
    batch = TensorBatch(game, 1, "cpu")
    return ptx.compile_in_child(envs.Rules.of(game), batch._arrays)


class Entry:
    """The module that became the PTX, with the thread's registers read from two variables."""

    def __init__(self, text):
        text = text.replace("ptx_kernel ", "")
        for register in ("ctaid", "tid"):
            text = text.replace(
                f"call i32 @llvm.nvvm.read.ptx.sreg.{register}.x()", f"load i32, ptr @{register}"
            )
            text += f"\n@{register} = global i32 0"
        module = llvm.parse_assembly(text)
        for function in module.functions:
            if not function.is_declaration and function.name != "entry":
                function.linkage = "internal"
        machine = llvm.Target.from_default_triple().create_target_machine(opt=0, jit=True)
        passes = llvm.create_new_module_pass_manager()
        passes.add_global_dead_code_eliminate_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        self.types = [_C_TYPES[str(one.type)] for one in module.get_function("entry").arguments]
        self._engine = llvm.create_mcjit_compiler(module, machine)
        self._engine.finalize_object()
        self.call = ctypes.CFUNCTYPE(None, *self.types)(self._engine.get_function_address("entry"))
        self.block, self.thread = (
            ctypes.c_int32.from_address(self._engine.get_global_value_address(name))
            for name in ("ctaid", "tid")
        )


entry_of = functools.cache(Entry)


class Driver:
    """The three calls that we make, with the arguments and results of `cuda.bindings.driver`."""

    STREAM = 7

    def __init__(self, code):
        from cuda.bindings.driver import CUresult

        self.code, self.status, self.loads = code, CUresult.CUDA_SUCCESS, 0

    def cuModuleLoadData(self, image):
        assert image == self.code.ptx.encode() + b"\0"
        self.loads += 1
        return self.status, "module"

    def cuModuleGetFunction(self, module, name):
        assert module == "module"
        assert f".entry {name.decode()}(" in self.code.ptx
        return self.status, entry_of(self.code.llvm)

    def cuLaunchKernel(
        self, f, gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ,
        sharedMemBytes, hStream, kernelParams, extra,
    ):  # fmt: skip
        assert (gridDimY, gridDimZ, blockDimY, blockDimZ) == (1, 1, 1, 1)
        assert (sharedMemBytes, hStream, extra) == (0, self.STREAM, 0)
        addresses = (ctypes.c_uint64 * len(f.types)).from_address(kernelParams)
        arguments = [kind.from_address(at) for kind, at in zip(f.types, addresses, strict=True)]
        for f.block.value in reversed(range(gridDimX)):  # A GPU promises no order.
            for f.thread.value in range(blockDimX):
                f.call(*arguments)
        return (self.status,)


def install(monkeypatch, game):
    """From now on, a `TensorBatch` on the CPU is launched as one on a GPU is."""
    import cuda.bindings
    import torch

    from parlour.training.tensors import launch

    if llvm.llvm_version_info[0] < 16:
        pytest.skip("the stand-in needs a newer llvmlite")
    driver = Driver(compiled(game))
    monkeypatch.setattr(cuda.bindings, "driver", driver)
    monkeypatch.setattr(launch, "ptx_for", lambda *_: driver.code.ptx)
    monkeypatch.setitem(launch.LAUNCHES, "cpu", launch.CudaLaunch)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    stream = SimpleNamespace(cuda_stream=driver.STREAM)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: stream)
    return driver
