"""Compiling the kernel to PTX, the assembly language that NVIDIA's driver loads. It needs no GPU.

Numba's LLVM IR is given a kernel entry, and llvmlite's own NVPTX back end translates it.
numba-cuda is not used: it cannot run the LLVM intrinsics that the engine is built on.
"""

import importlib
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm
import numba

from parlour.envs import ParlourError, Rules
from parlour.envs.engine import cache
from parlour.envs.engine.jit import OPTIONS

from .kernel import Arrays, Settings, advance

TRIPLE, OLDEST_GPU, BLOCK = "nvptx64-nvidia-cuda", "sm_75", 64
# Numba and the engine choose their instructions as they are imported, so only a new process can
# make LLVM IR that holds no x86 intrinsic.
_PORTABLE = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "NUMBA_BOUNDSCHECK": "0"}


class Compiled(NamedTuple):
    llvm: str
    ptx: str


def ptx_for(rules: Rules, arrays: Arrays) -> str:
    """The PTX of `advance` for arrays of these types, from the kernel cache if it is there."""
    sources = cache.source_key(advance, str(_signature(arrays))), Path(__file__).read_bytes()
    name = f"advance-{cache.digest(*sources, llvm.llvm_version_info)}.nbx"
    code = cache.load(name)
    if code is None:
        message = f"parlour: compiling {rules.game} for the GPU, which may take a minute..."
        print(message, file=sys.stderr, flush=True)
        cache.store(name, code := compile_in_child(rules, arrays).ptx.encode())
    return code.decode()


def compile_in_child(rules: Rules, arrays: Arrays) -> Compiled:
    modules = sorted(rules.spec.compiled.modules)
    if "__main__" in modules:
        raise ParlourError(
            f"to run on a GPU, {rules.game} must be defined in a module that can be imported, "
            "and not in the main script or a notebook"
        )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "arrays").write_bytes(pickle.dumps(Arrays(*(one[:0] for one in arrays))))
        paths = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)
        child = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as m; m._main()", folder, *modules],
            env=os.environ | _PORTABLE | {"PYTHONPATH": paths},
            capture_output=True,
            text=True,
        )
        if child.returncode:
            reason = child.stderr.strip().rpartition("\n")[2]
            raise ParlourError(f"{rules.game} cannot be compiled for a GPU: {reason}")
        return Compiled(*(Path(folder, name).read_text() for name in Compiled._fields))


def _main() -> None:
    folder, *modules = sys.argv[1:]
    for module in modules:  # They register the game's hooks.
        importlib.import_module(module)
    text = _with_entry(_signature(pickle.loads(Path(folder, "arrays").read_bytes())))
    ptx = _to_ptx(text)
    if missing := re.findall(r"\.extern \.func\s+(?:\(.*?\)\s*)?(\w+)", ptx):
        sys.exit(f"its code calls {', '.join(missing)}, which only a CPU has")
    Path(folder, "llvm").write_text(text)
    Path(folder, "ptx").write_text(ptx)


def _signature(arrays: Arrays) -> tuple[Any, ...]:
    return numba.int64, numba.typeof(arrays), numba.typeof(Settings(0, 0, 0, 0.0, 0.0))


def _with_entry(signature: tuple[Any, ...]) -> str:
    """Return Numba's LLVM IR, plus a GPU entry that calls `advance` for the thread's row."""
    compiled = numba.njit(signature, **OPTIONS)(advance)
    name = compiled.overloads[signature].fndesc.llvm_func_name
    text = re.sub(r'"target-(cpu|features)"="[^"]*"', "", compiled.inspect_llvm(signature))
    # The parser of LLVM 15 and earlier cuts long labels short, so that two can become one.
    text = re.sub(r"(?m)(^|(?<=%))[\w.]{500,}", _short_name, text)
    module = llvm.parse_assembly(text)
    # Numba adds two pointer arguments, for the result and the exception. The row comes next.
    result, error, _, *kinds = (str(one.type) for one in module.get_function(name).arguments)
    passed = ", ".join(f"{kind} %a{index}" for index, kind in enumerate(kinds))
    return f"""{text}
        declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
        declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        define ptx_kernel void @entry(i64 %rows, {passed}) {{
          %block = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
          %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
          %first = mul i32 %block, {BLOCK}
          %index = add i32 %first, %thread
          %row = zext i32 %index to i64
          %result = alloca {result.removesuffix("*")}
          %error = alloca {error.removesuffix("*")}
          %inside = icmp ult i64 %row, %rows
          br i1 %inside, label %work, label %end
        work:
          call i32 @"{name}"({result} %result, {error} %error, i64 %row, {passed}) alwaysinline
          br label %end
        end:
          ret void
        }}"""


def _short_name(match: re.Match[str]) -> str:
    return f"n{cache.digest(match[0])}"


def _to_ptx(text: str) -> str:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    target = llvm.Target.from_triple(TRIPLE)
    machine = target.create_target_machine(OLDEST_GPU, opt=3, codemodel="default")
    module = llvm.parse_assembly(text)
    module.triple, module.data_layout = TRIPLE, str(machine.target_data)
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != "entry":
            value.linkage = "internal"  # So that the wrappers which call Python are dropped.
    if llvm.llvm_version_info[0] < 16:  # Numba 0.60 and 0.61, as on Kaggle and Colab.
        builder, passes = llvm.create_pass_manager_builder(), llvm.create_module_pass_manager()
        builder.opt_level, builder.inlining_threshold = 3, 275
        machine.add_analysis_passes(passes)
        builder.populate(passes)
        passes.run(module)
    else:
        builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
        builder.getModulePassManager().run(module, builder)
    return machine.emit_assembly(module)
