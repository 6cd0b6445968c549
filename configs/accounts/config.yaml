# Many accounts, with no public address, no shared SSH key and no vendor's program.

defaults:
  tunnel_client: builtin

providers:
  org:
    driver: ec2
    organization: all             # every active account
    role_name: roster             # assumed in each, with the credentials at hand
    external_id: roster
    exclude_accounts: [sandbox-*]
    regions: all                  # every region that each account has enabled
    tunnel: ssm
    instance_connect: true        # push a key that lasts a minute
  gcp:
    driver: gce
    folders: [123456789012]       # every active project beneath it
    tunnel: iap

options:
  host_keys: strict               # accept only pins, and keys that the cloud publishes
