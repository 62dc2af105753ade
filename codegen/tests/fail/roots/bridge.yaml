version: 1
families: [family.yaml]
excluded:
  - {reason: It is not wanted., bridge: set_empty, ops: [set_]}
