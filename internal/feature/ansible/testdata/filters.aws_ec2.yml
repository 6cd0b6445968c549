plugin: aws_ec2
regions: [us-east-1, eu-west-1]
hostnames: [instance-id]
filters:
  tag:Env: [prod, 'pre*']
  instance-type: t3.micro
include_filters:
  - tag:Managed: true
  - tag-key: Roles
exclude_filters:
  - {tag:Role: web, tag:Env: pre-prod}
