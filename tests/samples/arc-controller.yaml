syncPeriod: 1m
defaultScaleDownDelay: 10m
