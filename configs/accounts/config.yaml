# Several accounts with no public address and no shared SSH key.

providers:
  org:
    driver: ec2
    regions: all                  # every region that each account has enabled
    role_arn:                     # assumed with the credentials at hand
      - arn:aws:iam::111122223333:role/roster
      - arn:aws:iam::444455556666:role/roster
    external_id: roster
    tunnel: ssm                   # needs the AWS CLI and its Session Manager plugin
    instance_connect: true        # push a key that lasts a minute
  gcp:
    driver: gce
    projects: [example-prod, example-staging]
    tunnel: iap                   # needs gcloud

options:
  host_keys: strict               # accept only pins, and keys that the cloud publishes
