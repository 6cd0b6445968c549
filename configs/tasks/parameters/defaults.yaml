values:
  site:
    settings:
      workers: 4
      debug: false
      release: "1.10"
