"""The command line. Commands import the library as they run, so that `--help` is instant."""
