"""The command line: one module per verb, each with `configure(parser)` and `execute(args)`."""
