"""Git, files, subprocesses and agent programs."""
