# Tasks that write under the login user's home, so they are safe to try:
#   roster -c configs/tasks apply 'web-*' --check
providers:
  aws:
    driver: ec2
    regions: [us-east-1]

facts:                            # read from each host, beside os, osfinger and the rest
  kernel: uname -s
