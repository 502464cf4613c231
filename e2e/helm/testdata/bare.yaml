# Everything that can be turned off.
replicas: null
podDisruptionBudget: {enabled: false}
networkPolicy: {enabled: false}
spreadOver: []
podSecurityContext: {runAsUser: null, runAsGroup: null, fsGroup: null}
