version: 1
name: opwright-vision
families: [ops/*.yaml]
