dialect: custom
operators: []
