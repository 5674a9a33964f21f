"""What `parlour` runs, a module for each subcommand."""
