plugin: aws_ec2
regions: [us-east-1, eu-west-1]
hostnames: ['tag:Name']
groups:
  everyone: true
  web-servers: "'web' in tags.Name"
  production: tags.Env == 'prod'
  elsewhere: tags.Env != 'prod'
  front: "tags.Role in ['web', 'API'] and placement.region == 'us-east-1'"
  either: tags.Team == 'Zoë' or tags.Role == 'db'
  cached: "'cache' in (tags.Roles | default('')).split(',')"
  labelled: "'Canary' in tags"
  public: public_ip_address is defined
  café: tags.get('Role', '').lower() == 'api'
  failed: tags.Name.startswith('db')
  small: instance_type.endswith('.micro')
