"""The engine's decorators, set to leave loops rolled; and calling a kernel by its address.

A network's loops are over a few seats, roles or families. Unrolled, they take a fifth longer to
run, and longer to compile.
"""

import functools
from typing import Any

from numba import types
from numba.core import cgutils, compiler, compiler_machinery, lowering, typed_passes
from numba.extending import intrinsic

from parlour.envs.engine import jit as engine


class _CompactLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(typed_passes.NativeLowering):
    _name, lowering_class = "parlour_compact_lowering", _CompactLower


class _CompactCompiler(compiler.Compiler):
    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_CompactLowering if step is typed_passes.NativeLowering else step, purpose)
            for step, purpose in pipeline.passes
        ]
        return [pipeline]


class _CompactHelperCompiler(_CompactCompiler, engine.HelperCompiler):
    pass


jit = functools.partial(engine.jit, pipeline_class=_CompactHelperCompiler)
inlined = functools.partial(jit, forceinline=True)
kernel = functools.partial(engine.kernel, pipeline_class=_CompactCompiler)


@functools.cache
def address_of_kernel(function: Any, *argument_types: Any) -> int:
    """Compile a kernel that returns nothing. The address holds in this process and its forks.

    A caller that takes an address is compiled once, whichever kernels it goes on to call.
    """
    function.compile(argument_types)
    result = function.overloads[argument_types]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call(_typing: Any, address: Any, arguments: Any) -> Any:
    """The tuple of arguments must have the types that the kernel was compiled for."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        convention, kinds = context.call_conv, list(arguments)
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        function = builder.inttoptr(args[0], pointer)
        values = cgutils.unpack_tuple(builder, args[1])
        status, _ = convention.call_function(builder, function, types.none, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(types.int64, arguments), generate
