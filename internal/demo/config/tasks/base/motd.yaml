- file: ~/motd
  source: motd
  template: true
- run: cat motd
  when_changed: [~/motd]
