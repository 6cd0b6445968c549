plugin: aws_ec2
regions: us-east-1, eu-west-1
