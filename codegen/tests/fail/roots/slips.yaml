pytorch: 2.9.0
families: [family.yaml, ops/*.yaml]
excluded:
  - reason: There is none.
    ops: [no_such_*]
