"""One module a command. Each imports its heavy libraries when it runs, so that `--help` stays quick."""
