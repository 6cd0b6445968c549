plugin: google.cloud.gcp_compute
projects: [acme]
auth_kind: serviceaccount
zones: [europe-west1-b]
filters: ['(labels.env = "prod")']
hostnames: [labels.alias, name]
name_suffix: .internal
vars_prefix: gcp_
compose:
  ansible_host: networkInterfaces[0].accessConfigs[0].natIP | default(networkInterfaces[0].networkIP)
  ansible_user: "'deploy'"
keyed_groups:
  - {key: project, prefix: project}
  - {key: 'networkInterfaces[0].network.name', prefix: vpc}
