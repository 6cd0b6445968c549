---
plugin: amazon.aws.aws_ec2
regions:
  - us-east-1
  - eu-west-1
filters:
  instance-state-name: running
hostnames:
  - tag:Name
  - private-ip-address
keyed_groups:
  - key: tags.Role
    prefix: role
  - key: tags['Env']
    prefix: env
  - key: placement.region
    prefix: aws_region
compose:
  ansible_host: private_ip_address
  ansible_user: "'admin'"
