plugin: google.cloud.gcp_compute
projects: [acme]
auth_kind: serviceaccount
hostnames: [name]
keyed_groups:
  - {key: labels, prefix: label}
  - {key: labels.role, prefix: role}
  - {key: zone, prefix: zone}
  - {key: "tags['items']", prefix: net}
  - {key: tags.items | list, prefix: slip}
groups:
  web: "'web' in name"
  prod: labels.env == 'prod'
  roled: "'role' in (labels | list)"
  open: "'http' in tags['items'] and machineType == 'e2-small'"
compose:
  ansible_host: networkInterfaces[0].networkIP
