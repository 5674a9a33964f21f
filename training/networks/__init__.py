"""Our networks, a file for each rule set."""
