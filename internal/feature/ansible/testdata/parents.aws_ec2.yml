plugin: aws_ec2
regions: [us-east-1, eu-west-1]
hostnames:
  - {name: 'tag:Name | upper', prefix: aws, separator: '.'}
filters: {tag-key: Name}
hostvars_prefix: ec2_
keyed_groups:
  - {key: ec2_placement.region, prefix: '', separator: '', parent_group: regions}
  - {key: ec2_placement.availability_zone, prefix: zone, parent_group: '{{ ec2_placement.region }}'}
  - {key: ec2_tags.Role, prefix: role, parent_group: 'env-{{ ec2_tags.Env }}'}
  - {key: ec2_instance_type, prefix: type, parent_group: all}
compose:
  ansible_host: ec2_public_dns_name | default('') or ec2_private_ip_address
