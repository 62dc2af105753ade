# What an entry tells the frontends.

- op: mylib::count
  schema: count(int n) -> int
  reads_offset: true
  random_if: n
  read: n
  samples: ["1"]

- op: sym_numel
  bridge: bookeeping
  read: self.numel()
  samples: ["f32[2]"]
