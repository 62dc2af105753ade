version: 1
families: [wrong.yaml, unusual.yaml]
