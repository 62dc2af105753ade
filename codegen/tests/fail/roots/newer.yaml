version: 2
families: [family.yaml]
