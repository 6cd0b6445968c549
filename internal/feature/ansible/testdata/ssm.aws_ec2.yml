plugin: aws_ec2
regions: ["{{ lookup('env', 'FLEET_REGION') }}"]
aws_access_key: "{{ lookup('env', 'AWS_ACCESS_KEY_ID') }}"
aws_secret_key: "{{ lookup('env', 'AWS_SECRET_ACCESS_KEY') }}"
hostnames:
  - {name: instance-id, prefix: 'tag:Role'}
compose:
  ansible_host: instance_id
  ansible_connection: "'amazon.aws.aws_ssm'"
  ansible_aws_ssm_region: placement.region
  ansible_user: lookup('env', 'FLEET_USER')
