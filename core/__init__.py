"""What every layer uses: errors, files, the console and the version."""
