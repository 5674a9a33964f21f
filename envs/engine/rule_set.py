"""How a rule set plugs into the engine.

Each rule set has its own record type. Numba chooses a hook's implementation by that type.
"""

import re
from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from parlour.core.errors import ParlourError, quote

from .jit import HELPER_OPTIONS, Function, inlined
from .records import Fields, game_record

_MARK = re.compile(r"rule_set_\w+")
_names_taken: set[str] = set()


def hook(default: Function) -> Function:
    """Declare a function that a rule set may implement. Its first argument must be a record."""
    implementations = vars(default)["implementations"] = dict[str, Callable[..., Any]]()

    @overload(default, jit_options=HELPER_OPTIONS | {"forceinline": True}, strict=False)
    def choose(*arguments: Any) -> Callable[..., Any]:
        return implementations.get(_MARK.findall(arguments[0].name)[0], default)

    return default


class RuleSet:
    """A game's compiled rules. `rules` and `public` are the fields that it adds to those records.

    `modules` names the modules that implement its hooks, for a child process to import.
    """

    def __init__(self, name: str, rules: Fields = (), public: Fields = ()) -> None:
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise ParlourError(f"a rule set's name has letters, digits and _, unlike {quote(name)}")
        if name in _names_taken:  # Its hooks would replace the other's, or be silently ignored.
            raise ParlourError(
                f"a rule set named {quote(name)} already exists: choose another name, "
                "or restart Python after changing its code"
            )
        _names_taken.add(name)
        self.name, self.modules = name, set[str]()
        self._mark = f"rule_set_{name}"
        self.record = game_record([*rules, (self._mark, "?")], public)
        self._entry_points: dict[Any, Callable[..., Any]] = {}

    def implements(self, declared: Function) -> Callable[[Function], Function]:
        """A decorator that makes a function this rule set's version of a hook."""

        def register(function: Function) -> Function:
            vars(declared)["implementations"][self._mark] = function
            self.modules.add(function.__module__)
            return inlined(function)

        return register

    def supplies(self, declared: Any) -> bool:
        """Whether this rule set has its own version of a hook."""
        return self._mark in vars(declared)["implementations"]

    def run(self, kernel: Any, *arguments: Any) -> Any:
        """Call a kernel without Numba's type dispatch, which can take longer than the kernel.

        The types must equal those of the first call, so no argument may come straight from a user.
        """
        if entry_point := self._entry_points.get(kernel):
            return entry_point(*arguments)
        result = kernel(*arguments)
        self._entry_points[kernel] = kernel.compile(tuple(map(numba.typeof, arguments)))
        return result
