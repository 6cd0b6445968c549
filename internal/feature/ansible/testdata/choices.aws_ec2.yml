plugin: aws_ec2
regions: [us-east-1]
hostnames: ['tag:Name', instance-id]
compose:
  ansible_host: public_ip_address if public_ip_address is defined else private_dns_name
  ansible_user: "'postgres' if tags.Role | default('') == 'db' else tags.Login | default('ec2-user')"
  ansible_port: "2222 if tags.Env == 'prod' else '22'"
  ansible_ssh_private_key_file: "'/keys/' + key_name + '.pem'"
  stage: tags.Env | default('') | upper
groups:
  live: stage == 'PROD'
keyed_groups:
  - {key: ansible_user, prefix: as}
