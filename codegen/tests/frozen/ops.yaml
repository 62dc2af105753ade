# A registry in format 1, as the first release read it. Every release must, so never edit it.
version: 1
name: frozen
families: [family.yaml]
ignore: [device, layout, pin_memory, generator]
excluded:
  - reason: No cuDNN.
    ops: ["cudnn_*"]
