# Sync reads these fields by their labels. The form adds no label: only a maintainer's `kelix:ready` counts.
name: Propose a task
description: A change for the coding agent to make, once a maintainer labels it kelix:ready.
body:
  - type: textarea
    id: change
    attributes:
      label: What should change
      description: One change, small enough for one commit. Name the files.
      placeholder: Add `slugify(text)` to src/text.py. It lowercases the text and joins its words with hyphens.
    validations:
      required: true
  - type: textarea
    id: acceptance
    attributes:
      label: How to tell that it is done
      description: A test, an assertion or an exit code.
      placeholder: tests/test_text.py asserts that `slugify("A b")` is "a-b".
    validations:
      required: true
  - type: textarea
    id: why
    attributes:
      label: Why
  - type: input
    id: deps
    attributes:
      label: Depends on
      description: Ids of tasks that must be done first.
      placeholder: T1, T2
  - type: input
    id: reqs
    attributes:
      label: Requirements
      description: Ids of the roadmap's requirements that it serves.
      placeholder: REQ-A1
