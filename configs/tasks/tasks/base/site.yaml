# The first that exists of files/NAME/banner, files/OS_FAMILY/banner and files/default/banner.
- file: ~/site/banner
  source: banner
  template: true
  validate: test -s %s

# Just the chosen settings, written out as YAML.
- file: ~/site/settings.yaml
  data: site.settings
  mode: "0644"

- run: date >> site/reloads
  when_changed: [~/site/banner, ~/site/settings.yaml]
