# Two clouds, a bastion, and a machine outside both.

defaults:                         # for every host
  private_key: ~/.ssh/fleet

providers:
  shop:
    driver: ec2
    regions: [eu-central-1, us-east-1]
    ssh_username: ec2-user
    only: not tag.Team=vendor     # the rest do not exist for roster
  analytics:
    driver: gce
    projects: [example-analytics] # the user comes from OS Login

profiles:                         # each one that matches applies; later ones win
  ubuntu:
    match: tag.OS=ubuntu
    ssh_username: ubuntu
  backend:
    provider: shop
    match: tag.Tier=backend
    via: tag.Role=bastion         # jump through whichever bastion is running
    sudo: true
    salt:                         # merged into the salt-ssh entry
      thin_dir: /var/tmp/salt-thin

hosts:
  mail-1: {ssh_port: 2200}        # settings for the instance of that name
  office-nas:                     # not an instance: it has its own address
    host: 192.0.2.40
    ssh_username: admin

groups:
  storefront: tag.Role={web,api}

options:                          # defaults for flags
  parallel: 200
  connect_timeout: 10s
