values:
  team: platform
