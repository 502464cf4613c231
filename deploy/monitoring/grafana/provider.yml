apiVersion: 1
providers:
  - name: tokengate
    type: file
    options: {path: /etc/grafana/dashboards}
