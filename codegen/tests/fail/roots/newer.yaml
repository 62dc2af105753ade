version: 2
families: {laid: out anew}
new_key: true
