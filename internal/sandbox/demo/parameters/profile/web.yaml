values:
  team: storefront
