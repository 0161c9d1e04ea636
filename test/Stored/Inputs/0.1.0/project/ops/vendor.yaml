dialect: vendor
operators:
  - {name: mix.out, operands: [input], results: [out], attributes: {arg2: double}}
