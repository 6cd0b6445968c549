plugin: aws_ec2
regions: [us-east-1]
hostnames: ['tag:Alias,Name', dns-name, instance-id]
leading_separator: false
keyed_groups:
  - key: tags.Team
  - key: tags.Role | lower
  - key: tags.Env | default('no-env')
    separator: ''
    prefix: stage
  - key: tags.Role ~ '-' ~ tags.Env
    prefix: pair
  - key: platform | default('linux')
  - key: state.name
