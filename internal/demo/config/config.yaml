defaults:
  private_key: key

providers:
  prod:
    driver: ec2
    regions: [us-east-1, eu-west-1]
    ssh_username: ec2-user
  data:
    driver: gce
    projects: [acme-data]

profiles:
  web:
    match: tag.Role=web
    ssh_username: ubuntu
  private:
    match: tag.Tier=private
    via: tag.Role=bastion

groups:
  front: web-* or api-*

schedules:
  disk:
    target: db-*
    cron: "0 6 * * *"
    command: df -h .
