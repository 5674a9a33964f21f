"""How a rule set plugs into the engine: a record type of its own, by which hooks find it."""

import re
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from .cache import digest
from .jit import HELPER_OPTIONS, Function, inlined
from .records import Fields, game_record

_MARK = re.compile(r"rule_set_\w+")

# Numba names machine code by a count of the types that the process has met. Two games' kernels,
# cached by different processes, could then share a name, and one would run in place of the other.
numba.types.Record.mangling_args = property(lambda record: ("Record", (digest(record.name),)))


def hook(default: Function) -> Function:
    """Declare a function that the rule set of its first argument, a record, may supply."""
    implementations = vars(default)["implementations"] = dict[str, Callable[..., Any]]()

    @overload(default, jit_options={"forceinline": True, **HELPER_OPTIONS}, strict=False)
    def choose(*arguments: Any) -> Callable[..., Any]:
        return implementations.get(_MARK.findall(arguments[0].name)[0], default)

    return default


class RuleSet:
    """`rules` and `public` are the fields that it adds to those records."""

    def __init__(self, name: str, rules: Fields = (), public: Fields = ()) -> None:
        self.name = name
        self._mark = f"rule_set_{name}"
        self.record = game_record([*rules, (self._mark, "?")], public)
        self._entry_points: dict[Any, Callable[..., Any]] = {}

    def implements(self, declared: Function) -> Callable[[Function], Function]:
        def register(function: Function) -> Function:
            vars(declared)["implementations"][self._mark] = function
            return inlined(function)

        return register

    def run(self, kernel: Any, *arguments: Any) -> Any:
        """Call a kernel without Numba's look at its arguments, which can take longer than it does.

        Their types must be those of this rule set's first call, so none may come from a user.
        """
        if entry_point := self._entry_points.get(kernel):
            return entry_point(*arguments)
        result = kernel(*arguments)
        self._entry_points[kernel] = kernel.compile(tuple(map(numba.typeof, arguments)))
        return result
