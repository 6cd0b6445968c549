base:
  "*": [motd]
