"""A folder for each rule set, with the same file names in each."""
