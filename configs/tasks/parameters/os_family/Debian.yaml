# For hosts of this family alone. Systems that you do not run need no file.
values:
  site:
    settings:
      user: www-data
