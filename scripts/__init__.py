"""The `parlour` command, and the benchmarks and checks that the Makefile runs."""

__all__: list[str] = []
