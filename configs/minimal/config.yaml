# The least that is useful. Copy it to ~/.config/roster/config.yaml.
# Credentials come from the AWS environment, as they do for the aws command.
providers:
  aws:
    driver: ec2
    regions: [us-east-1]
    # With no ssh_username, each host's user comes from its image.
    # With no private_key, the SSH agent and ~/.ssh/id_* are tried.
