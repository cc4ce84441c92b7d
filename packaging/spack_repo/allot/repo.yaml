repo:
  namespace: allot
  api: v2.0
