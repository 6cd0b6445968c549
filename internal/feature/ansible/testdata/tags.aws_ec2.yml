plugin: aws_ec2
regions: [us-east-1, eu-west-1]
hostnames: [instance-id]
keyed_groups:
  - {key: tags, prefix: tag}
  - {key: tags, prefix: short, trailing_separator: false}
  - {key: tags, prefix: filled, default_value: none}
  - {key: "tags.Roles.split(',')", prefix: role}
  - {key: tags.Canary, prefix: canary, default_value: unset}
  - {key: tags.Team}
  - {key: instance_type, prefix: type, separator: '-'}
compose:
  ansible_host: public_ip_address
