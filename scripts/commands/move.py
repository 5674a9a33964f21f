"""`parlour move`."""

import json
import sys
from typing import Annotated

from typer import Argument, Option

from parlour.core.console import reserved_stdout
from parlour.core.files import read_bytes
from parlour.core.interrupts import ctrl_c_held
from parlour.envs import ParlourError, position_schema
from parlour.envs.positions.schema import MOST_BYTES

from .options import POLICY_HELP, AnyTable


def command(
    file: Annotated[
        str | None,
        Argument(
            help="A position as JSON, or - to read one position per input line.", show_default=False
        ),
    ] = None,
    policy: Annotated[str, Option(help=POLICY_HELP)] = "grandmaster",
    seed: Annotated[int | None, Option(help="Makes the bot's random choices reproducible.")] = None,
    temperature: Annotated[float, Option(help="Above 0, a trained bot samples its move.")] = 0,
    playouts: Annotated[int | None, Option(help="The number of playouts for `search`.")] = None,
    holders: Annotated[
        bool, Option("--holders", help="Add the chance that each seat holds each card.")
    ] = False,
    explain: Annotated[
        bool, Option("--explain", help="Add `why`, a sentence for a player.")
    ] = False,
    any_table: AnyTable = False,
    schema: Annotated[
        bool, Option("--schema", help="Print the JSON Schema of a position.")
    ] = False,
) -> None:
    """Give a bot's move for a position."""
    with ctrl_c_held():
        from parlour.frontends.advice import Adviser
        from parlour.frontends.pipe import answer_lines, parse_request

    adviser = Adviser(policy, seed, temperature, playouts, holders, explain, any_table)
    if schema:
        if file is not None or adviser != Adviser("grandmaster"):
            raise ParlourError("--schema takes no position, and no other flag")
        print(json.dumps(position_schema(), indent=2))
        return
    if file is None:
        raise ParlourError("name a position file, or - to read positions line by line")
    with reserved_stdout() as answers:
        if file == "-":
            for answer in answer_lines(adviser, sys.stdin.buffer):
                print(json.dumps(answer), file=answers, flush=True)
        else:
            echo, position = parse_request(read_bytes(file, "position", MOST_BYTES))
            print(json.dumps(echo | adviser.answer(position)), file=answers)
