version: 1
families: [wrong.yaml]
