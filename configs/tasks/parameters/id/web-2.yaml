values:
  site:
    settings:
      debug: true
