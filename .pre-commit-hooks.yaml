- id: kelix-lint
  name: kelix lint
  description: Check the backlog, the roadmap and the configuration.
  entry: kelix lint
  language: python
  # The files are judged together, and kelix.toml can put the backlog anywhere.
  pass_filenames: false
  always_run: true
