plugin: aws_ec2
regions: [us-east-1]
hostnames: [private-ip-address]
cache: false
compose:
  ansible_user: ubuntu
  ansible_port: 22
  ansible_private_key_file: ~/.ssh/fleet.pem
  ansible_ssh_private_key_file: "'~/.ssh/fleet.pem'"
  ansible_become: 'true'
  ansible_python_interpreter: '"/usr/bin/python3"'
  ansible_ssh_common_args: "'-o ProxyJump=gate.example.com'"
