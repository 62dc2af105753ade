version: 1
families: [ops/*.yaml]
