apiVersion: v2
name: tokengate
description: The control service of tokengate, which checks tokens inside Envoy
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # for the preStop hook's sleep
