plugin: aws_ec2
regions: [us-east-1]
region: us-east-1
iam_role_arn: arn:aws:iam::100000000001:role/inventory
hostnames: ['tag:Name']
keyed_groups:
  - {key: owner_id, prefix: account}
  - {key: architecture, prefix: arch}
  - {key: vpc_id, prefix: in}
compose:
  ansible_ssh_host: private_ip_address
  ansible_ssh_user: "'core'"
