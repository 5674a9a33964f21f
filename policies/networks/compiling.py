"""Calling a kernel by its address, so that a network is compiled once for all of its callers.

A direct call would compile the network again inside every kernel that uses it. docs/results.md
gives that cost.
"""

import functools
from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@functools.cache
def address_of_kernel(function: Any, *argument_types: Any) -> int:
    """Compile a kernel with no result. Return its address, valid in this process and its forks.

    A caller that takes an address is compiled once, no matter which kernels it then calls.
    """
    function.compile(argument_types)
    result = function.overloads[argument_types]
    return result.library.get_pointer_to_function(result.fndesc.llvm_func_name)


@intrinsic
def call(_typing: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at `address`. `arguments` must have the types that it was compiled for."""

    def generate(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        convention, kinds = context.call_conv, list(arguments)
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        function = builder.inttoptr(args[0], pointer)
        values = cgutils.unpack_tuple(builder, args[1])
        status, _ = convention.call_function(builder, function, types.none, kinds, values)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.none(types.int64, arguments), generate
