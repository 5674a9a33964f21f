"""The `parlour` command. A checkout also has the benchmarks, checks and reports here."""
