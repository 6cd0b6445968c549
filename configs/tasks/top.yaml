# Environment, then target, then tasks from tasks/ENVIRONMENT/.
base:
  web-*: [site]
