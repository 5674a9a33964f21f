"""The entry point of the `parlour` command. It handles Ctrl-C before any slow import."""

import sys

from parlour.core.interrupts import ctrl_c_held


def main() -> None:
    try:
        with ctrl_c_held():
            from . import cli
        cli.main()
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
